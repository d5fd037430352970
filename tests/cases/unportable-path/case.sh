touch skills/review/Notes.md skills/review/notes.md "skills/review/caf$(printf '\351').md"
