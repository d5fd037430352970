"$AGENTBAKE" plugins install vendor/acme >/dev/null
cp -r plugins earlier
echo New > vendor/acme/notes.md
"$AGENTBAKE" plugins update >/dev/null
rm -r plugins
mv earlier plugins
