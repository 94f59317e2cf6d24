# For all code that is linked into the runtime, and so runs in other programs.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-ffunction-sections -fdata-sections)
# Any other model of thread-local variables may call the loader at a thread's first use of one.
add_compile_options(-ftls-model=initial-exec)
