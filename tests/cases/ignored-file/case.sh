mkdir skills/pdf/dist && touch skills/pdf/dist/fill.js skills/pdf/a.pem skills/pdf/b.pem
printf 'dist/\n' > skills/pdf/.gitignore
printf '.venv/\n*.pem\n' > .gitignore
