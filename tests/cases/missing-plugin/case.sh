"$AGENTBAKE" plugins install vendor/acme >/dev/null
rm -r plugins/acme
