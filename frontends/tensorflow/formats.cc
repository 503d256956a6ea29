// Tells TensorFlow's files apart, from each other and from ONNX.
#include <algorithm>

#include "core/error.h"
#include "frontends/tensorflow/importer.h"

namespace tenon::tensorflow {
namespace {

// The tags of the first two fields, where those hold messages or strings.
constexpr char kFirstField = 0x0a;
constexpr char kSecondField = 0x12;

// Whether `bytes` start with a field of this tag, which holds a message that starts with its first.
bool starts_with_message(std::string_view bytes, char tag) {
  if (!bytes.starts_with(tag)) return false;
  size_t last = 1;  // of the bytes of the length
  while (last < bytes.size() && (bytes[last] & 0x80) != 0) ++last;
  return last + 1 < bytes.size() && bytes[last + 1] == kFirstField;
}

// Without the comments and the spaces at its start.
std::string_view first_text(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

}  // namespace

// In an ONNX model the first field is a number, and the second a name.
bool is_graph_def(std::string_view contents) { return starts_with_message(contents, kFirstField); }

bool is_saved_model(std::string_view contents) {
  return contents.starts_with("\x08\x01") && starts_with_message(contents.substr(2), kSecondField);
}

void refuse_other_formats(std::string_view contents) {
  constexpr const char* kFromKeras =
      "export a SavedModel with keras.models.load_model(file).export(folder), and load that folder";
  // A ZIP archive lists its members at its end.
  const std::string_view end =
      contents.substr(contents.size() - std::min<size_t>(contents.size(), 4096));
  if (contents.starts_with("PK\3\4") && end.find("model.weights.") != std::string_view::npos)
    invalid("this is a Keras archive (.keras), which has layers but no graph; ", kFromKeras);
  if (contents.starts_with("\x89HDF\r\n\x1a\n"))
    invalid("this is an HDF5 file (.h5), as Keras writes, which has no graph; ", kFromKeras);
  if (contents.size() >= 8 && contents.substr(4, 4) == "TFL3") {
    invalid(
        "this is a TensorFlow Lite model (.tflite); load the SavedModel that it was made from, or "
        "convert it to ONNX with tf2onnx");
  }
  const std::string_view text = first_text(contents);
  if (text.starts_with("saved_model_schema_version"))
    invalid("this is a SavedModel in text form (.pbtxt); save it again without as_text");
  if (text.starts_with("node {") || text.starts_with("node{") || text.starts_with("node: {")) {
    invalid(
        "this is a GraphDef in text form (.pbtxt); write it with tf.io.write_graph(graph, folder, "
        "name, as_text=False)");
  }
}

}  // namespace tenon::tensorflow
