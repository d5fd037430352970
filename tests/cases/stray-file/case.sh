"$AGENTBAKE" build 2>/dev/null
echo Mine > baked/notes.md
