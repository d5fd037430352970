mkdir -p skills/menu
printf -- '---\nname: menu\ndescription: Orders from the caf\351.\n---\n' > skills/menu/SKILL.md
