# Runs in the build folder, where `cmake --install` lists what it wrote.
if(NOT EXISTS install_manifest.txt)
    message(FATAL_ERROR "Nothing was installed from this build folder")
endif()
file(STRINGS install_manifest.txt installed ENCODING UTF-8)
foreach(path IN LISTS installed)
    file(REMOVE "$ENV{DESTDIR}${path}")
    # Bytecode left behind would keep the package importable, as an empty namespace.
    if(path MATCHES "^(.*/gnuradio/ltssei)/__init__\\.py$")
        file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_MATCH_1}")
    endif()
endforeach()
