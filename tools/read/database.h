#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "read/input.h"

struct sqlite3;
struct sqlite3_stmt;

namespace autoprof {

bool holdsDatabase(Input& input);

/// An SQLite file, read only. A table that it lacks has no rows, and a column that it lacks is
/// null, so that one query serves all versions of a schema.
class Database {
 public:
  /// Its columns count in the order in which they were asked for.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::optional<int64_t> integer(int column) const;
    std::optional<double> real(int column) const;
    /// Valid until the next row.
    std::string_view text(int column) const;
    /// 0 for null.
    uint32_t count(int column) const { return static_cast<uint32_t>(integer(column).value_or(0)); }

   private:
    sqlite3_stmt* statement_;
  };
  using Columns = std::initializer_list<std::string_view>;
  using Visitor = std::function<void(const Row&)>;

  /// A pipe or a gzip'd file is read into memory. Throws std::runtime_error if it cannot be opened,
  /// as in a build without SQLite.
  explicit Database(Input& input);

  bool hasTableStartingWith(std::string_view prefix) const;
  /// The condition is SQL, in which the columns are `c0`, `c1` and so on.
  void scan(const std::string& table, Columns columns, const Visitor& visit,
            std::string_view condition = "1");

  /// Those that `scan` could not read to their end.
  const std::set<std::string>& damagedTables() const { return damagedTables_; }

 private:
  /// Returns whether it reached the end.
  bool query(const std::string& sql, const Visitor& visit);

  std::string bytes_;
  std::shared_ptr<sqlite3> connection_;
  std::set<std::string> tables_;
  std::set<std::string> damagedTables_;
};

}  // namespace autoprof
