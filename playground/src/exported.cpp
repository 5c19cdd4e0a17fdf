#include <string>

#include "playground/src/requests.h"

/// What the page calls. The answer lasts until the next call.
extern "C" const char* playground_answer(const char* request) {
  static std::string answer;
  static std::unique_ptr<playground::Trainer> trainer;
  answer = playground::answer(request, trainer);
  return answer.c_str();
}
