expect(0 "Installing" ${CMAKE_COMMAND} --install ${BUILD} --prefix ${prefix})
