truncate -s 5M skills/review/SKILL.md
mkdir -p plugins/big && truncate -s 3G plugins/big/model.bin
