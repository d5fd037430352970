mkfifo skills/review/notes.md
