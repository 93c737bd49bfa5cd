#include "io/database.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>

#include <utility>

namespace cairn {

namespace {

constexpr int kMaxValueBytes = 1 << 29;
constexpr int kPatienceMs = 5000;

// How a file is shared with a process that may be writing it.
enum class Sharing {
  kLocks,
  kNone,     // There is no log, and none may be made.
  kOwnIndex  // There is a log, but its index is built in memory.
};

// A writer in WAL mode has both side files. A reader would make those that are missing, which fails
// in a read-only folder, and litters that of a recording.
Sharing SharingOf(const Path& path, Database::Mode mode) {
  if (mode == Database::Mode::kWrite) return Sharing::kLocks;
  const Path file = canonical(path);
  if (mode == Database::Mode::kRead && access(file.parent_path().c_str(), W_OK) == 0)
    return Sharing::kLocks;
  if (!exists(Path(file) += "-wal")) return Sharing::kNone;
  return access((Path(file) += "-shm").c_str(), R_OK) == 0 ? Sharing::kLocks : Sharing::kOwnIndex;
}

std::string UriOf(const Path& path, Sharing sharing) {
  if (path.empty()) return "";
  std::string uri = "file:";
  for (const char c : absolute(path).string()) {
    uri += c == '/' ? "/" : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  if (sharing == Sharing::kNone) uri += "?immutable=1";
  if (sharing == Sharing::kOwnIndex) uri += "?vfs=unix-none";
  return uri;
}

}  // namespace

Database::Database(Path path, Mode mode)
    : path_(std::move(path)), handle_(nullptr, sqlite3_close_v2) {
  // Only for its message: closing a file drops all of this process's locks on it.
  if (std::error_code error;
      mode != Mode::kWrite && (!is_regular_file(path_, error) || access(path_.c_str(), R_OK) != 0))
    OpenFile(path_);
  const Sharing sharing = SharingOf(path_, mode);
  sqlite3* handle = nullptr;
  const int rights =
      mode == Mode::kWrite ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  const int status =
      sqlite3_open_v2(UriOf(path_, sharing).c_str(), &handle, rights | SQLITE_OPEN_URI, nullptr);
  handle_.reset(handle);
  Check(status);
  sqlite3_busy_timeout(handle, kPatienceMs);
  // A file from elsewhere must not run queries of its own.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kMaxValueBytes);
  if (sharing == Sharing::kOwnIndex) {
    sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    Execute("PRAGMA locking_mode = EXCLUSIVE");
  }
  // This makes SQLite accept a file that is shorter than its header says.
  if (mode == Mode::kSalvage) Execute("PRAGMA writable_schema = ON");
}

void Database::CopyFrom(const Database& other) {
  sqlite3_backup* copy = sqlite3_backup_init(handle_.get(), "main", other.handle_.get(), "main");
  sqlite3_backup_step(copy, -1);
  Check(sqlite3_backup_finish(copy));
}

void Database::ReadBlob(const char* table, const char* column, int64_t row, size_t most_bytes,
                        std::string& bytes) const {
  sqlite3_blob* opened = nullptr;
  Check(sqlite3_blob_open(handle_.get(), "main", table, column, row, 0, &opened));
  const std::unique_ptr<sqlite3_blob, int (*)(sqlite3_blob*)> blob(opened, sqlite3_blob_close);
  const int size = sqlite3_blob_bytes(opened);
  if (size > stored_bytes_)
    stored_bytes_ = Number("PRAGMA page_count") * Number("PRAGMA page_size");
  const int64_t most = std::min<int64_t>(kMaxValueBytes, stored_bytes_);
  if (size > most) {
    throw FileError(path_, fmt::format("has a value of {} bytes; the limit is {}", size, most));
  }
  bytes.resize(std::min<size_t>(size, most_bytes));
  Check(sqlite3_blob_read(opened, bytes.data(), static_cast<int>(bytes.size()), 0));
}

int64_t Database::LastRow() const { return sqlite3_last_insert_rowid(handle_.get()); }

void Database::Execute(const std::string& sql) {
  Check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::Check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  if (status == SQLITE_NOMEM) throw AsError(std::bad_alloc());
  const Path name = path_.empty() ? "the temporary map" : path_;
  const std::string cause = sqlite3_errmsg(handle_.get());
  if (status == SQLITE_CORRUPT || status == SQLITE_ERROR || status == SQLITE_TOOBIG) {
    throw FileError(name, "is damaged: " + cause);
  }
  const bool callers_fault =
      status == SQLITE_CANTOPEN || status == SQLITE_READONLY || status == SQLITE_NOTADB;
  throw FileError(name, cause, callers_fault ? Error::Kind::kInput : Error::Kind::kSystem);
}

Database::Statement::Statement(const Database& database, const char* sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.Check(sqlite3_prepare_v2(database.handle_.get(), sql, -1, &handle, nullptr));
  handle_.reset(handle);
}

bool Database::Statement::Next() {
  const int status = sqlite3_step(handle_.get());
  database_.Check(status);
  return status == SQLITE_ROW;
}

int64_t Database::Statement::Integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

double Database::Statement::Real(int column) const {
  return sqlite3_column_double(handle_.get(), column);
}

std::string_view Database::Statement::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Database::Statement::BindInteger(int64_t value) {
  database_.Check(sqlite3_bind_int64(handle_.get(), ++bound_, value));
}

void Database::Statement::Bind(double value) {
  database_.Check(sqlite3_bind_double(handle_.get(), ++bound_, value));
}

void Database::Statement::Bind(const std::string& text) {
  database_.Check(sqlite3_bind_text64(handle_.get(), ++bound_, text.data(), text.size(),
                                      SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Statement::Bind(Blob blob) {
  database_.Check(sqlite3_bind_blob64(handle_.get(), ++bound_,
                                      blob.bytes.empty() ? "" : blob.bytes.data(),
                                      blob.bytes.size(), SQLITE_TRANSIENT));
}

}  // namespace cairn
