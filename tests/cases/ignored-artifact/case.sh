mkdir skills/pdf/lib && touch skills/pdf/lib/fields.py skills/pdf/notes.txt
printf '.venv/\nlib/\n/notes.txt\n' > .gitignore
echo 'bake-ignored = ["skills/pdf/lib"]' > agentbake.toml
