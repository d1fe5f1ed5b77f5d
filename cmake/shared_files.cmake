# Installs all that is neither a program nor a library, in the folder that `share` names.
install(DIRECTORY configs harness/engines/python DESTINATION "${share}/userbench"
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs examples DESTINATION "${share}/doc/userbench" USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION "${share}/doc/userbench")
install(FILES packaging/completion.bash DESTINATION "${share}/bash-completion/completions" RENAME userbench)
install(FILES packaging/completion.zsh DESTINATION "${share}/zsh/site-functions" RENAME _userbench)

set(man_page "${PROJECT_BINARY_DIR}/share/man/man1/userbench.1")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/man/man1")
add_custom_command(OUTPUT "${man_page}" COMMAND userbench --man > "${man_page}" DEPENDS userbench)
add_custom_target(userbench-man ALL DEPENDS "${man_page}")
install(FILES "${man_page}" DESTINATION "${share}/man/man1")
