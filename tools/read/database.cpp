#include "read/database.h"

#include <filesystem>
#include <stdexcept>

#include "support/format.h"
#include "support/text.h"

#ifdef AUTOPROF_HAS_SQLITE
#include <sqlite3.h>
#endif

namespace autoprof {

bool holdsDatabase(Input& input) {
  constexpr std::string_view kMagic = "SQLite format 3";
  return input.peek(kMagic.size()) == kMagic;
}

bool Database::hasTableStartingWith(std::string_view prefix) const {
  const auto table = tables_.lower_bound(std::string(prefix));
  return table != tables_.end() && startsWith(*table, prefix);
}

void Database::scan(const std::string& table, Columns columns, const Visitor& visit,
                    std::string_view condition) {
  if (tables_.count(table) == 0) return;
  std::set<std::string, std::less<>> present;
  query(format("PRAGMA table_info({})", table),
        [&](const Row& column) { present.emplace(column.text(1)); });
  std::string list;
  int index = 0;
  for (const std::string_view column : columns) {
    list += format("{}{} AS c{}", list.empty() ? "" : ", ",
                   present.count(column) > 0 ? format("\"{}\"", column) : "NULL", index++);
  }
  if (!query(format("SELECT {} FROM {} WHERE {}", list, table, condition), visit))
    damagedTables_.insert(table);
}

#ifdef AUTOPROF_HAS_SQLITE

namespace {

/// `immutable` takes no locks, which network file systems may refuse, and leaves no files.
std::string immutableUri(const std::string& path) {
  std::string uri = "file://";
  for (const char c : std::filesystem::absolute(path).string()) {
    uri += c == '%' || c == '?' || c == '#' ? format("%{:02x}", int{c}) : std::string(1, c);
  }
  return uri + "?immutable=1";
}

}  // namespace

std::optional<int64_t> Database::Row::integer(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_int64(statement_, column);
}

std::optional<double> Database::Row::real(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(statement_, column);
}

std::string_view Database::Row::text(int column) const {
  return orEmpty(reinterpret_cast<const char*>(sqlite3_column_text(statement_, column)));
}

Database::Database(Input& input) {
  const bool isInMemory = !input.isPlainFile();
  sqlite3* connection = nullptr;
  int status =
      sqlite3_open_v2(isInMemory ? ":memory:" : immutableUri(input.path()).c_str(), &connection,
                      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection, sqlite3_close);
  if (status == SQLITE_OK && isInMemory) {
    constexpr size_t kPiece = size_t{1} << 20U;
    for (size_t count = kPiece; count == kPiece;) {
      bytes_.resize(bytes_.size() + kPiece);
      count = input.read(bytes_.data() + bytes_.size() - kPiece, kPiece);
      bytes_.resize(bytes_.size() - kPiece + count);
    }
    const auto size = static_cast<sqlite3_int64>(bytes_.size());
    status =
        sqlite3_deserialize(connection, "main", reinterpret_cast<unsigned char*>(bytes_.data()),
                            size, size, SQLITE_DESERIALIZE_READONLY);
  }
  input.clearProgress();
  const auto addTable = [&](const Row& row) { tables_.emplace(row.text(0)); };
  // Without `writable_schema`, SQLite refuses the whole of a file that is cut off. Views and
  // virtual tables are left out, as they could run without end.
  if (status == SQLITE_OK && query("PRAGMA writable_schema = ON", addTable) &&
      query("PRAGMA cell_size_check = ON", addTable) &&
      query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0", addTable)) {
    return;
  }
  if (!tables_.empty()) {
    damagedTables_.insert("sqlite_master");
    return;
  }
  throw std::runtime_error(format("{} is an SQLite file that cannot be read: {}; export it again",
                                  printable(input.path()), sqlite3_errmsg(connection)));
}

bool Database::query(const std::string& sql, const Visitor& visit) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    return false;
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  int status = SQLITE_OK;
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) visit(Row(prepared));
  return status == SQLITE_DONE;
}

#else

Database::Database(Input& input) {
  throw std::runtime_error(
      format("{} is an SQLite file, and this autoprof was built without SQLite; install "
             "libsqlite3-dev and build it again",
             printable(input.path())));
}

// As no Database can be made, nothing calls these.
std::optional<int64_t> Database::Row::integer(int /*column*/) const {
  static_cast<void>(statement_);
  return std::nullopt;
}
std::optional<double> Database::Row::real(int /*column*/) const {
  return std::nullopt;
}
std::string_view Database::Row::text(int /*column*/) const {
  return {};
}
bool Database::query(const std::string& /*sql*/, const Visitor& /*visit*/) {
  return false;
}

#endif

}  // namespace autoprof
