seq 600 >> skills/pdf/SKILL.md
