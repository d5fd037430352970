printf 'Be brief.\363\240\201\210\363\240\201\251\n' >> skills/pdf/SKILL.md
