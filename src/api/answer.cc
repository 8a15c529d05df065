#include "api/answer.h"

namespace gpumuster::api {

void Answer::render(Format format, FunctionRef<void(std::string_view)> emit) const {
  if (format == Format::Json) return writeJson(write, true, emit);
  emit(format == Format::Yaml ? toYamlText(treeOf(write)) : text(format));
}

std::string Answer::render(Format format) const {
  std::string whole;
  render(format, [&](std::string_view piece) { whole += piece; });
  return whole;
}

}  // namespace gpumuster::api
