"$AGENTBAKE" plugins install vendor/acme >/dev/null
echo Mine > plugins/acme/notes.md
