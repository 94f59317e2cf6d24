# `cpack` makes a tarball and, where Debian's tools are installed, a .deb.

set(CPACK_GENERATOR TGZ)
find_program(AUTOPROF_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(AUTOPROF_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME autoprof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The autoprof authors")
set(CPACK_PACKAGE_VENDOR autoprof)
set(CPACK_PACKAGE_DESCRIPTION "A Clang plugin, a small runtime and a command that record chosen steps
of a training or inference loop, on the CPU and the GPU.")
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# ldconfig lets programs find the runtime by its soname.
file(CONFIGURE OUTPUT package/triggers CONTENT "activate-noawait ldconfig\n")
file(CONFIGURE OUTPUT package/shlibs CONTENT "libautoprof_rt 1 autoprof (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/triggers
                                       ${PROJECT_BINARY_DIR}/package/shlibs)
# A machine that only runs programs needs no compiler.
list(TRANSFORM AUTOPROF_CLANG_MAJORS PREPEND clang- OUTPUT_VARIABLE clangs)
list(SORT clangs COMPARE NATURAL ORDER DESCENDING)
list(JOIN clangs " | " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libunwind8)

include(CPack)
