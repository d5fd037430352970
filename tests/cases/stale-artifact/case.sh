"$AGENTBAKE" build 2>/dev/null
echo "Be kind." >> skills/review/SKILL.md
