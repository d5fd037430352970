echo private > notes.txt
ln -s ../../../../notes.txt plugins/acme/skills/review/notes.txt
ln -s . plugins/acme/again
