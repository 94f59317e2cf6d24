set(majors ${AUTOPROF_CLANG_MAJORS})
list(SORT majors COMPARE NATURAL)
# nvcc refuses a Clang that is newer than itself.
list(POP_FRONT majors oldest)

add_test(NAME gpu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR} pack --run)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 900
  ENVIRONMENT "CLANG=${AUTOPROF_CLANG_${oldest}_BINDIR}/clang++;NVCC=${AUTOPROF_NVCC}")
