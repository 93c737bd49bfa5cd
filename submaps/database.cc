#include "submaps/database.h"

#include <sqlite3.h>

#include <utility>

namespace cairn {

Database::Database(Path path) : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  // An absolute path cannot be taken for a URI or for ":memory:".
  const int status = sqlite3_open(path_.empty() ? "" : absolute(path_).c_str(), &handle);
  handle_.reset(handle);
  Check(status);
}

void Database::Execute(const std::string& sql) {
  Check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::Check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const bool callers_fault = status == SQLITE_CANTOPEN || status == SQLITE_READONLY ||
                             status == SQLITE_NOTADB || status == SQLITE_CORRUPT;
  throw FileError(path_.empty() ? "the temporary map" : path_, sqlite3_errmsg(handle_.get()),
                  callers_fault ? Error::Kind::kInput : Error::Kind::kSystem);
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
  database_.Check(sqlite3_bind_blob64(handle_.get(), ++bound_, blob.bytes.data(), blob.bytes.size(),
                                      SQLITE_TRANSIENT));
}

}  // namespace cairn
