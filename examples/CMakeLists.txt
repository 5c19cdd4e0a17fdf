# Each NAME.cpp is a program, and a test unless its data set is missing. The test gives it
# NAME_arguments, such as --quick, and its output must match NAME_passes.
# In a build with CUDA, so is each NAME.cu.
set(replays "replayed steps: [1-9][0-9].*")
set(captured_step_arguments --quick)
set(captured_step_passes "17 replays gave the same loss")
set(cartpole_arguments --quick)
set(cartpole_passes "steps upright: (9[0-9]|100)\\.. of 100")
set(char_transformer_arguments --quick)
set(char_transformer_passes "${replays}which beats a bigram")
set(conditional_generator_arguments --quick)
set(conditional_generator_data /usr/share/datasets/fashion-mnist)
set(conditional_generator_passes "${replays}test error: 0\\.0[0-4]")
set(fashion_cnn_arguments --quick)
set(fashion_cnn_data /usr/share/datasets/fashion-mnist)
set(fashion_cnn_passes "${replays}test accuracy: 0\\.(7[5-9]|8|9)")
set(fashion_mnist_data /usr/share/datasets/fashion-mnist)
set(fashion_mnist_passes "${replays}test accuracy: 0\\.(8[6-9]|9)")
set(custom_kernel_arguments --quick)
set(gaussian_process_arguments --quick)
set(gaussian_process_passes "within the error bars: 0\\.9")
set(gpt2_passes "To get the model")
set(inspect_arguments "${PROJECT_SOURCE_DIR}/tests/nn/files/checkpoint2.pt")
set(inspect_passes "model.0.weight +float32 +\\[2, 3\\].*tensors: 20,")
set(moons_passes "test accuracy: (1|0\\.9[5-9])")
set(positional_encoding_arguments --quick)
set(positional_encoding_passes "the two forms agree")
set(sentence_encoder_passes "To get the model")
set(sort_transformer_arguments --quick)
set(sort_transformer_passes "${replays}exactly right: (1|0\\.9[5-9])")
set(train_csv_arguments "${CMAKE_CURRENT_SOURCE_DIR}/data/birds.csv" --target species)
set(train_csv_passes "'ring' is left out.*3 classes.*held-out accuracy: (1|0\\.9)")
set(transfer_learning_passes "To get the model")

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(example_common STATIC ${common_sources})
target_compile_features(example_common PUBLIC cxx_std_20)
target_include_directories(example_common PUBLIC "${PROJECT_SOURCE_DIR}" . ${spoolgrad_include_dirs})
target_link_libraries(example_common PUBLIC spoolgrad_warnings CLI11::CLI11)
# Nearly all of its build time is the parser of flags.
set(joined_options_of_examples_common "$<$<CONFIG:Release>:-O1>")
spoolgrad_join_by_folder(example_common)
if(WIN32)
  enable_language(RC)
  add_library(example_manifest OBJECT common/utf8.rc)
  target_include_directories(example_manifest PRIVATE common)
  target_sources(example_common INTERFACE "$<TARGET_OBJECTS:example_manifest>")
elseif(EMSCRIPTEN)
  # They run in Node, on the machine's own files.
  target_link_options(example_common INTERFACE -sNODERAWFS -sEXIT_RUNTIME)
endif()

file(GLOB programs CONFIGURE_DEPENDS *.cpp)
# distributed/CMakeLists.txt builds this one, where there is an MPI.
list(FILTER programs EXCLUDE REGEX "/data_parallel.cpp$")
find_package(ICU QUIET COMPONENTS uc)
if(NOT ICU_FOUND)
  message(STATUS "spoolgrad: without ICU, the examples gpt2 and sentence_encoder are left out")
  list(FILTER programs EXCLUDE REGEX "/(gpt2|sentence_encoder).cpp$")
endif()
if(SPOOLGRAD_CUDA)
  file(GLOB programs_with_kernels CONFIGURE_DEPENDS *.cu)
  list(APPEND programs ${programs_with_kernels})
endif()
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(${name})
  if(source IN_LIST programs_with_kernels)
    spoolgrad_add_cuda_sources(${name} "${source}")
  else()
    target_sources(${name} PRIVATE "${source}")
  endif()
  # scripts/train builds one of these two from nothing.
  if(name MATCHES "^(fashion_mnist|moons)$")
    target_link_libraries(${name} PRIVATE example_common spoolgrad_everyday)
  else()
    target_link_libraries(${name} PRIVATE example_common spoolgrad::spoolgrad)
  endif()
  if(SPOOLGRAD_TESTS AND (NOT DEFINED ${name}_data OR EXISTS "${${name}_data}"))
    add_test(NAME example_${name} COMMAND ${name} ${${name}_arguments})
    if(DEFINED ${name}_passes)
      set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${${name}_passes}")
    endif()
  endif()
endforeach()

# What `cmake --workflow --preset train` ends with.
if(EXISTS "${fashion_mnist_data}")
  add_custom_target(train COMMAND fashion_mnist USES_TERMINAL)
else()
  add_custom_target(train COMMAND moons USES_TERMINAL VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E echo "Those were the two moons, drawn in ${CMAKE_CURRENT_BINARY_DIR}/moons.svg."
    COMMAND "${CMAKE_COMMAND}" -E echo "For Fashion-MNIST, get the four .gz files of https://github.com/zalandoresearch/fashion-mnist,"
    COMMAND "${CMAKE_COMMAND}" -E echo "and run $<TARGET_FILE:fashion_mnist> --data FOLDER")
endif()

function(test_train_csv name passes)
  add_test(NAME example_train_csv_${name}
    COMMAND train_csv "${CMAKE_CURRENT_SOURCE_DIR}/data/flats.csv" ${ARGN})
  set_tests_properties(example_train_csv_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${passes}")
endfunction()

if(SPOOLGRAD_TESTS)
  add_test(NAME example_sort_transformer_autocast COMMAND sort_transformer --quick --autocast)
  set_tests_properties(example_sort_transformer_autocast PROPERTIES
    PASS_REGULAR_EXPRESSION "${sort_transformer_passes}")

  test_train_csv(regression "'id' is left out.*3 without a target.*error: [3-6][0-9][. ]"
    --target rent)
  test_train_csv(whole_numbers "7 classes.*held-out accuracy" --target floor --quick)
  test_train_csv(task "regression.*square error" --target floor --task regress --quick)
  test_train_csv(wrong_target "are 'id', 'area', 'floor', 'district', 'rent'" --target price)

  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/short.txt" "naïve")
  add_test(NAME example_char_transformer_short COMMAND char_transformer --text short.txt)
  add_test(NAME example_char_transformer_binary
    COMMAND char_transformer --text ${inspect_arguments})
  set_tests_properties(example_char_transformer_short PROPERTIES
    PASS_REGULAR_EXPRESSION "has 5 characters, too few")
  set_tests_properties(example_char_transformer_binary PROPERTIES
    PASS_REGULAR_EXPRESSION "is not UTF-8 text")

  add_test(NAME example_moons_reports COMMAND "${CMAKE_COMMAND}"
    "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}" "-DPROGRAM=$<TARGET_FILE:moons>"
    -P "${PROJECT_SOURCE_DIR}/tests/reports.cmake")
  foreach(name moons cartpole char_transformer)
    add_test(NAME example_${name}_resumes COMMAND "${CMAKE_COMMAND}"
      "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}" "-DPROGRAM=$<TARGET_FILE:${name}>"
      -P "${PROJECT_SOURCE_DIR}/tests/resume.cmake")
  endforeach()
  add_test(NAME example_train_csv_resumes COMMAND "${CMAKE_COMMAND}"
    "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}" "-DPROGRAM=$<TARGET_FILE:train_csv>"
    "-DARGUMENTS=${train_csv_arguments}"
    -P "${PROJECT_SOURCE_DIR}/tests/resume.cmake")
  add_test(NAME example_train_csv_starts_afresh
    COMMAND "${CMAKE_COMMAND}" -E rm -f flats.safetensors)
  test_train_csv(saves "square error" --target rent --quick --checkpoint flats.safetensors)
  test_train_csv(other_target "on other data" --target floor --task regress --quick
    --checkpoint flats.safetensors --resume)
  set_tests_properties(example_train_csv_starts_afresh PROPERTIES FIXTURES_SETUP no_flats)
  set_tests_properties(example_train_csv_saves PROPERTIES
    FIXTURES_REQUIRED no_flats FIXTURES_SETUP flats)
  set_tests_properties(example_train_csv_other_target PROPERTIES FIXTURES_REQUIRED flats)
endif()

if(TARGET sentence_encoder)
  target_link_libraries(sentence_encoder PRIVATE ICU::uc nlohmann_json::nlohmann_json)
  if(SPOOLGRAD_TESTS)
    # The tokens and cosines are Python's, from scripts/check-sentence-encoder --write-tiny.
    string(REPEAT "the cat sat " 200 long)
    add_test(NAME example_sentence_encoder_tiny
      COMMAND sentence_encoder --tokens "${PROJECT_SOURCE_DIR}/tests/tiny_bert"
        "The CATS sat, naïvely!" "猫犬 café—€5" "${long}")
    string(CONCAT expected "the cat ##s sat , naive ##ly ! .SEP.*猫 .UNK. cafe — .UNK. .SEP.*"
      "CLS. the cat sat the cat sat the cat sat the .SEP.* 1.000  0.989  0.958 ")
    set_tests_properties(example_sentence_encoder_tiny PROPERTIES
      PASS_REGULAR_EXPRESSION "${expected}")
  endif()
endif()

function(test_gpt2 name passes)
  add_test(NAME example_gpt2_${name} COMMAND gpt2 "${PROJECT_SOURCE_DIR}/tests/tiny_gpt2" ${ARGN})
  set_tests_properties(example_gpt2_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${passes}")
endfunction()

if(TARGET gpt2)
  target_link_libraries(gpt2 PRIVATE ICU::uc nlohmann_json::nlohmann_json)
  if(SPOOLGRAD_TESTS)
    # The tokens are Python's. The model knows one story, which is longer than its context.
    test_gpt2(tokens "tokens: .259,262,257,7,83,221,221,77,257,199,199,221,164,235,105,0,263.\n"
      --tokens --prompt "the cat's  mat\n\n 猫<|endoftext|> sat")
    test_gpt2(writes "^The cat sat in the café, and the 猫 sat on the mat\\.\n$")

    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/dogs.txt" "Good dogs run.\nGood dogs run.\n")
    add_test(NAME example_gpt2_starts_afresh COMMAND "${CMAKE_COMMAND}" -E rm -rf dogs)
    test_gpt2(learns "step 1: loss 14\\.635.*step 100: loss [0-5]\\."
      --train dogs.txt --save dogs --lr 0.01)
    test_gpt2(remembers "^Good d" --adapter dogs --prompt Good)
    set_tests_properties(example_gpt2_starts_afresh PROPERTIES FIXTURES_SETUP no_dogs)
    set_tests_properties(example_gpt2_learns PROPERTIES
      FIXTURES_REQUIRED no_dogs FIXTURES_SETUP dogs)
    set_tests_properties(example_gpt2_remembers PROPERTIES FIXTURES_REQUIRED dogs)
  endif()
endif()

if(SPOOLGRAD_TESTS AND SPOOLGRAD_CUDA)
  add_test(NAME example_moons_on_gpu COMMAND moons --device cuda --quick)
  set_tests_properties(example_moons_on_gpu PROPERTIES PASS_REGULAR_EXPRESSION "${moons_passes}")
  if(NOT SPOOLGRAD_CUDA_EMULATED)
    set_tests_properties(example_moons_on_gpu example_custom_kernel PROPERTIES
      SKIP_REGULAR_EXPRESSION "cannot use the device cuda")
  endif()
endif()
