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

bool fail_with(DWORD code) {
  const std::error_condition cause =
      std::system_category().default_error_condition(static_cast<int>(code));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  if (code == ERROR_SHARING_VIOLATION) errno = EBUSY;
  if (code == ERROR_INVALID_NAME) errno = EINVAL;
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

/// It is empty after a failure.
fs::path full_path(const fs::path& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(
      GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  return full;
}

HANDLE open_existing(const fs::path& path, DWORD access) {
  return CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                     nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

/// "run 12:30.pt" would be a hidden stream of another file, and "aux.pt" a serial port.
bool is_allowed(const fs::path& path, const fs::path& full) {
  const bool is_device =
      full.native().starts_with(L"\\\\.\\") && !path.native().starts_with(L"\\\\.\\");
  return path.filename().native().find(L':') == std::wstring::npos &&
         !(is_device && path.has_extension());
}

[[noreturn]] void throw_last_error(const fs::path& path) {
  fail_with(GetLastError());
  throw fs::filesystem_error("", path, {errno, std::generic_category()});
}

}  // namespace

fs::path absolute_path(const fs::path& path) {
  fs::path full = full_path(path);
  if (full.empty()) throw_last_error(path);
  return full;
}

fs::path real_path(const fs::path& path) {
  const HANDLE file = open_existing(path, 0);
  if (file == INVALID_HANDLE_VALUE) throw_last_error(path);
  const fs::path end = final_path(file);
  CloseHandle(file);
  return end.empty() ? absolute_path(path) : end;
}

bool find_target(const fs::path& path, Target& target) {
  target.file = full_path(path);
  if (target.file.empty() || !is_allowed(path, target.file)) return fail_with(ERROR_INVALID_NAME);
  std::error_code absent;
  if (fs::is_directory(path, absent)) {
    errno = EISDIR;
    return false;
  }

  // Permissions are checked before sharing, and a reader may be gone by the time of the rename.
  HANDLE file = open_existing(path, GENERIC_WRITE);
  if (file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_SHARING_VIOLATION) {
    file = open_existing(path, 0);
  }
  if (file == INVALID_HANDLE_VALUE) return fail_with(GetLastError()) || errno == ENOENT;

  target.exists = true;
  if (GetFileType(file) != FILE_TYPE_DISK) {
    target.descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(file), kForWriting);
    return target.descriptor >= 0;
  }
  if (const fs::path end = final_path(file); !end.empty()) target.file = end;
  CloseHandle(file);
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
  if (FlushFileBuffers(reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)))) return true;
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
