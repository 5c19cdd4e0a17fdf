#if defined(_WIN32)

#include <fcntl.h>
#include <sys/stat.h>
#include <windows.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "core/src/system_file.h"

namespace spoolgrad::detail {
namespace {

namespace fs = std::filesystem;

constexpr int kForWriting = _O_WRONLY | _O_BINARY | _O_NOINHERIT;

HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

bool fail_with(DWORD code) {
  const std::error_condition cause =
      std::system_category().default_error_condition(static_cast<int>(code));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  if (code == ERROR_SHARING_VIOLATION) errno = EBUSY;
  return false;
}

/// Where any links have led. It is empty if the file system cannot tell.
fs::path final_path(HANDLE file) {
  std::wstring path(GetFinalPathNameByHandleW(file, nullptr, 0, 0), L'\0');
  path.resize(GetFinalPathNameByHandleW(file, path.data(), static_cast<DWORD>(path.size()), 0));
  return path;
}

/// Who may do what with a file. It is empty if the file system has no permissions.
std::vector<std::byte> permissions_of(const fs::path& file) {
  DWORD size = 0;
  GetFileSecurityW(file.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<std::byte> bytes(size);
  if (!GetFileSecurityW(file.c_str(), DACL_SECURITY_INFORMATION, bytes.data(), size, &size))
    return {};
  return bytes;
}

}  // namespace

bool find_target(const fs::path& path, Target& target) {
  std::error_code error;
  target.file = fs::absolute(path, error);
  errno = error ? EINVAL : EISDIR;
  if (error || fs::is_directory(path, error)) return false;

  const int descriptor = _wopen(path.c_str(), kForWriting);
  if (descriptor < 0) return errno == ENOENT;
  target.exists = true;
  if (GetFileType(handle_of(descriptor)) != FILE_TYPE_DISK) {
    target.descriptor = descriptor;
    return true;
  }
  if (const fs::path end = final_path(handle_of(descriptor)); !end.empty()) target.file = end;
  _close(descriptor);
  return true;
}

int create_file(const fs::path& path, const fs::path& model) {
  std::vector<std::byte> permissions;
  if (!model.empty()) permissions = permissions_of(model);
  SECURITY_ATTRIBUTES security{sizeof(security), permissions.empty() ? nullptr : permissions.data(),
                               /*bInheritHandle=*/FALSE};
  const HANDLE file = CreateFileW(path.c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                  &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    fail_with(GetLastError());
    return -1;
  }
  const int descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(file), kForWriting | _O_APPEND);
  if (descriptor < 0) {
    CloseHandle(file);
    DeleteFileW(path.c_str());
  }
  return descriptor;
}

bool truncate_file(int descriptor, int64_t size) { return _chsize_s(descriptor, size) == 0; }

bool sync_file(int descriptor) {
  if (FlushFileBuffers(handle_of(descriptor))) return true;
  const DWORD code = GetLastError();
  return code == ERROR_INVALID_FUNCTION || code == ERROR_NOT_SUPPORTED || fail_with(code);
}

bool replace_file(const fs::path& from, const fs::path& to) {
  // No file that is open can be replaced. Virus scanners and indexers open each new one briefly.
  constexpr int kTries = 20;
  constexpr auto kPause = std::chrono::milliseconds(50);
  for (int tries = 1;; ++tries) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
      return true;
    }
    const DWORD code = GetLastError();
    if (code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION) return fail_with(code);
    if (tries == kTries) return fail_with(ERROR_SHARING_VIOLATION);
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace spoolgrad::detail

#endif
