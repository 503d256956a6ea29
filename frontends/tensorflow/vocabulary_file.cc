#include "frontends/tensorflow/vocabulary_file.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/error.h"
#include "frontends/mapped_file.h"

namespace tenon::tensorflow {
namespace {

using Lines = std::vector<std::string>;

Lines read_lines(std::string_view contents, int64_t wanted) {
  refuse_failed_download(contents);
  Lines lines;
  while (!contents.empty() && std::ssize(lines) != wanted) {
    const size_t end = std::min(contents.find('\n'), contents.size());
    std::erase(lines.emplace_back(contents.substr(0, end)), '\r');
    if (lines.back().empty()) invalid("line ", lines.size(), " is empty");
    contents.remove_prefix(std::min(end + 1, contents.size()));
  }
  if (wanted != -1 && std::ssize(lines) != wanted)
    invalid("expected ", wanted, " lines, and there are ", lines.size());
  if (lines.empty()) fail(StatusCode::kOutOfRange, "the file is empty");
  return lines;
}

template <typename T>
Tensor parse_all(const Lines& texts, bool (*parse)(absl::string_view, T*)) {
  std::vector<T> numbers;
  for (const std::string& text : texts) {
    if (!parse(text, &numbers.emplace_back()))
      invalid("line ", numbers.size(), " has no ", name(dtype_of<T>), " where one is expected");
  }
  return unwrap(Tensor::from_values({std::ssize(numbers)}, numbers));
}

Tensor read_field(const Lines& lines, Field field, const VocabularyFormat& format) {
  Lines texts;
  for (const std::string& line : lines) {
    if (field.index == Field::kLineNumber) {
      texts.push_back(cat(static_cast<int64_t>(texts.size() + format.offset)));
    } else if (field.index == Field::kWholeLine) {
      texts.push_back(line);
    } else {
      const Lines columns = absl::StrSplit(line, format.delimiter[0]);
      if (field.index >= std::ssize(columns))
        invalid("line ", texts.size() + 1, " has no column ", field.index);
      texts.push_back(columns[field.index]);
    }
  }
  if (field.dtype == DType::int32) return parse_all<int32_t>(texts, absl::SimpleAtoi);
  if (field.dtype == DType::int64) return parse_all<int64_t>(texts, absl::SimpleAtoi);
  if (field.dtype == DType::float32) return parse_all<float>(texts, absl::SimpleAtof);
  if (field.dtype == DType::float64) return parse_all<double>(texts, absl::SimpleAtod);
  if (field.dtype != DType::string) invalid("a file cannot give ", name(field.dtype));
  return unwrap(Tensor::from_values({std::ssize(texts)}, texts));
}

void check_field(Field field) {
  if (field.index < Field::kWholeLine) invalid("there is no column ", field.index);
  if (field.index == Field::kLineNumber && field.dtype != DType::int64)
    invalid("line numbers are int64, not ", name(field.dtype));
  if (field.index == Field::kWholeLine && field.dtype != DType::string && !is_integer(field.dtype))
    invalid("whole lines are strings or integers, not ", name(field.dtype));
}

}  // namespace

std::pair<Tensor, Tensor> read_vocabulary(const std::string& path, const VocabularyFormat& format) {
  if (path.empty()) invalid("the name of the file is empty");
  if (format.delimiter.size() != 1) invalid("the delimiter must be one byte");
  check_field(format.key);
  check_field(format.value);
  return with_context([&] { return path; },
                      [&] {
                        const Lines lines = read_lines(MappedFile(path).contents(), format.size);
                        return std::pair(read_field(lines, format.key, format),
                                         read_field(lines, format.value, format));
                      });
}

}  // namespace tenon::tensorflow
