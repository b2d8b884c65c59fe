# No newer: from 3.27 the policies remove FindPythonInterp, which GNU Radio 3.10 uses.
cmake_minimum_required(VERSION 3.18...3.26)
project(gr-ltssei VERSION 0.2.0 LANGUAGES CXX C)

option(ENABLE_BLOCKS "Build the GNU Radio blocks; training alone needs only VOLK and FFTW" ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include(GNUInstallDirs)

if(ENABLE_BLOCKS)
    # This also picks the Python that GNU Radio was built for, and sets GR_PYTHON_DIR.
    set(ENABLE_TESTING OFF CACHE BOOL "GNU Radio's own C++ test support, which is not used")
    find_package(Gnuradio 3.10 REQUIRED)
    # conda-forge's GNU Radio blanks parts of pybind11's ABI tag in its binding macro. That macro
    # wants a Doxygen tree that this module lacks, so only those definitions are taken from it.
    file(READ ${Gnuradio_DIR}/GrPybind.cmake binding_macros)
    string(REGEX MATCHALL "PYBIND11_[A-Z_]+=\"\"" abi_definitions "${binding_macros}")
    add_compile_definitions(${abi_definitions})
else()
    find_package(Volk 2.5 REQUIRED)
endif()
find_path(FFTW_HEADERS fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3f REQUIRED)
find_library(FFTW_THREADS_LIBRARY fftw3f_threads REQUIRED)
# The system's pybind11, because the blocks only load with the one that GNU Radio was built with.
find_package(pybind11 REQUIRED)

if(SKBUILD)
    set(package_dir gnuradio/ltssei)
    set(library_dir ${package_dir})
    set(data_dir ${SKBUILD_DATA_DIR}/share)
elseif(ENABLE_BLOCKS)
    set(package_dir ${GR_PYTHON_DIR}/gnuradio/ltssei)
    set(library_dir ${CMAKE_INSTALL_LIBDIR})
    set(data_dir ${CMAKE_INSTALL_DATADIR})
else()
    message(FATAL_ERROR "Without the blocks, install through pip: see docs/installing.md")
endif()

add_library(ltssei-dsp STATIC
    lib/impairment_fit.cc lib/soft_decisions.cc lib/wifi_demodulator.cc lib/wifi_preamble.cc
    lib/burst_detector.cc lib/channel_filter.cc lib/frame_sums.cc lib/moments.cc
    lib/window_cutter.cc lib/window_math.cc
    lib/channel_cutter.cc lib/first_floor.cc lib/islands.cc lib/kinship.cc lib/noise_floor.cc
    lib/spectrogram.cc lib/track_shape.cc lib/tracker.cc lib/transmission_finder.cc
    lib/vector_math.cc)
target_include_directories(ltssei-dsp PUBLIC include lib ${FFTW_HEADERS})
target_link_libraries(ltssei-dsp PUBLIC Volk::volk ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY})
# Limited range spares each complex product a check for infinities, so that loops vectorise.
# A choice between two values vectorises only if comparing may not trap.
# They do so only at -O3, which a distribution's build flags may lack.
target_compile_options(ltssei-dsp PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O3>
    -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

pybind11_add_module(_dsp NO_EXTRAS python/ltssei/bindings/dsp_python.cc
    python/ltssei/bindings/demodulation_python.cc)
target_link_libraries(_dsp PRIVATE ltssei-dsp)

add_library(ltssei-measuring STATIC
    lib/measuring/chirp_fit.cc lib/measuring/fsk_fit.cc lib/measuring/keying.cc
    lib/measuring/modulation_fit.cc lib/measuring/narrowing.cc lib/measuring/series.cc)
target_link_libraries(ltssei-measuring PUBLIC ltssei-dsp)
# Sums may be taken in any order, so that they vectorise too. NaN keeps its meaning.
target_compile_options(ltssei-measuring PRIVATE $<TARGET_PROPERTY:ltssei-dsp,COMPILE_OPTIONS>
    -fassociative-math -fno-signed-zeros -fno-trapping-math -fno-math-errno)
pybind11_add_module(_measuring NO_EXTRAS python/ltssei/bindings/measuring_python.cc)
target_link_libraries(_measuring PRIVATE ltssei-measuring)

install(TARGETS _dsp _measuring DESTINATION ${package_dir})
install(DIRECTORY python/ltssei/ DESTINATION ${package_dir}
    PATTERN bindings EXCLUDE PATTERN __pycache__ EXCLUDE)

if(ENABLE_BLOCKS)
    add_library(gnuradio-ltssei SHARED
        lib/detector_impl.cc lib/normalizer_impl.cc lib/slicer_impl.cc lib/stretch_tags.cc)
    target_include_directories(gnuradio-ltssei PUBLIC include)
    target_link_libraries(gnuradio-ltssei PUBLIC gnuradio::gnuradio-runtime PRIVATE ltssei-dsp)
    set_target_properties(gnuradio-ltssei PROPERTIES DEFINE_SYMBOL gnuradio_ltssei_EXPORTS)

    pybind11_add_module(_blocks NO_EXTRAS python/ltssei/bindings/blocks_python.cc)
    target_link_libraries(_blocks PRIVATE gnuradio-ltssei)
    # A relative path finds the library under any prefix, with no ldconfig.
    get_filename_component(from ${package_dir} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    get_filename_component(to ${library_dir} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH to_library ${from} ${to})
    if(APPLE)
        set_target_properties(_blocks PROPERTIES INSTALL_RPATH "@loader_path/${to_library}")
    else()
        set_target_properties(_blocks PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
    endif()

    install(TARGETS gnuradio-ltssei DESTINATION ${library_dir})
    install(TARGETS _blocks DESTINATION ${package_dir})
    install(DIRECTORY grc/ DESTINATION ${data_dir}/gnuradio/grc/blocks)
    # `ltssei grc` uses these copies, wherever the package is.
    install(DIRECTORY grc examples DESTINATION ${package_dir} FILES_MATCHING
        PATTERN "*.yml" PATTERN "*.grc")
endif()

if(NOT SKBUILD)
    install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    set(LTSSEI_PYTHON ${PYTHON_EXECUTABLE} CACHE FILEPATH "The Python that the commands run on")
    foreach(app ltssei ltssei-adapt)
        configure_file(apps/${app}.in apps/${app} @ONLY)
        install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/apps/${app} DESTINATION ${CMAKE_INSTALL_BINDIR})
    endforeach()
    add_custom_target(uninstall COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/uninstall.cmake)

    # The tests import a staged install, so they run before `cmake --install` and test the same files.
    enable_testing()
    set(stage ${CMAKE_CURRENT_BINARY_DIR}/stage)
    add_test(NAME stage COMMAND ${CMAKE_COMMAND} -E env DESTDIR=${stage}
        ${CMAKE_COMMAND} --install ${CMAKE_CURRENT_BINARY_DIR} --component Unspecified)
    add_test(NAME blocks COMMAND ${LTSSEI_PYTHON} -m pytest -q -p no:cacheprovider
        ${PROJECT_SOURCE_DIR}/tests/dsp)
    get_filename_component(python_dir ${GR_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    set_tests_properties(stage PROPERTIES FIXTURES_SETUP staged)
    set_tests_properties(blocks PROPERTIES FIXTURES_REQUIRED staged
        ENVIRONMENT PYTHONPATH=${stage}${python_dir})
endif()
