#include "core/src/layout.h"
#include "nn/src/extra/tensor_files/writers.h"
#include "nn/src/extra/tensor_files/zip_writer.h"
#include "nn/src/formats/little_endian.h"

// torch.save writes a ZIP archive with a pickle, and a member for each storage that it refers to.
// A pickle is a program for a stack machine. Each function here returns the instructions that push
// one value, and uses only those that torch.load allows with weights_only=True.

namespace spoolgrad::detail {
namespace pickled {
namespace {

// The instructions, named as in Python's pickletools.
constexpr char kProto = '\x80', kStop = '.', kMark = '(', kTuple = 't', kEmptyDict = '}',
               kSetItem = 's', kBinInt = 'J', kLong1 = '\x8a', kBinUnicode = 'X',
               kNewFalse = '\x89', kGlobal = 'c', kReduce = 'R', kBinPersId = 'Q';

std::string integer(int64_t value) {
  if (value <= INT32_MAX) return little_endian(kBinInt, static_cast<int32_t>(value));
  return little_endian(kLong1, uint8_t{sizeof(value)}, value);
}

std::string text(const std::string& value) {
  return little_endian(kBinUnicode, static_cast<uint32_t>(value.size())) + value;
}

std::string tuple(const std::string& items) { return kMark + items + kTuple; }

std::string integers(IntArrayRef values) {
  std::string items;
  for (const int64_t value : values) items += integer(value);
  return tuple(items);
}

/// A class or a function, by a name such as "torch.FloatStorage".
std::string global(std::string_view dotted_name) {
  std::string lines(dotted_name);
  lines[lines.rfind('.')] = '\n';
  return kGlobal + lines + '\n';
}

std::string call(std::string_view function, const std::string& arguments) {
  return global(function) + tuple(arguments) + kReduce;
}

/// A contiguous tensor that is all of the storage `key`.
std::string whole_storage(const Tensor& tensor, const std::string& key) {
  const std::string storage =
      tuple(text("storage") + global(spell(tensor.dtype(), Spelling::kTorchStorage)) + text(key) +
            text("cpu") + integer(tensor.numel())) +
      kBinPersId;
  // (storage, offset, sizes, strides, requires_grad, hooks)
  return call("torch._utils._rebuild_tensor_v2", storage + integer(0) + integers(tensor.sizes()) +
                                                     integers(contiguous_strides(tensor.sizes())) +
                                                     kNewFalse +
                                                     call("collections.OrderedDict", ""));
}

/// The whole pickle. A storage's key is the position of its tensor.
std::string dict(const NamedTensors& tensors) {
  std::string program = {kProto, 2, kEmptyDict};
  for (size_t i = 0; i < tensors.size(); ++i) {
    program += text(tensors[i].key()) + whole_storage(*tensors[i], std::to_string(i)) + kSetItem;
  }
  return program + kStop;
}

}  // namespace
}  // namespace pickled

void write_pt(const char* operation, const std::string& path, const NamedTensors& tensors) {
  for (const auto& item : tensors) {
    check_savable(operation, item.key(), *item);
    SPOOLGRAD_REQUIRE(is_utf8(item.key()), operation, excerpt(item.key()),
                      " is not UTF-8, which Python needs");
  }
  const std::string pickle = pickled::dict(tensors);
  SPOOLGRAD_REQUIRE(pickle.size() <= kMaxHeaderBytes, operation, "the names and shapes take ",
                    pickle.size(), " bytes, but the limit of a pickle is ", kMaxHeaderBytes);

  ZipWriter archive(operation, path);
  archive.add("archive/data.pkl", {pickle});
  archive.add("archive/byteorder", {"little"});
  for (size_t i = 0; i < tensors.size(); ++i) {
    archive.add("archive/data/" + std::to_string(i), {HostBytes(operation, *tensors[i]).view()});
  }
  archive.add("archive/version", {"3\n"});
  archive.commit();
}

}  // namespace spoolgrad::detail
