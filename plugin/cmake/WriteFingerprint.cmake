# Writes a C file, OUTPUT, that holds a hash of each file in INPUTS.
set(hashes "")
foreach(input ${INPUTS})
  file(SHA256 ${input} hash)
  string(APPEND hashes ${hash})
endforeach()
file(WRITE ${OUTPUT} "const char autoprof_fingerprint[] = \"${hashes}\";\n")
