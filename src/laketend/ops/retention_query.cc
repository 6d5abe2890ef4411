#include "laketend/ops/retention_query.h"

#include <array>
#include <memory>

#include <libpq-fe.h>

#include "laketend/base/error.h"
#include "laketend/base/text.h"

namespace laketend::ops {
namespace {

using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Rows = std::unique_ptr<PGresult, decltype(&PQclear)>;

[[noreturn]] void give_up(std::string_view cause) {
  fail(ErrorKind::kFailed, "--retain-query failed, so nothing expires: {}", trim(cause));
}

Connection connect(const std::string& uri) {
  // libpq quotes a malformed URI in its message.
  PQconninfoOption* const parsed = PQconninfoParse(uri.c_str(), nullptr);
  PQconninfoFree(parsed);
  if (parsed == nullptr || !(uri.starts_with("postgresql://") || uri.starts_with("postgres://"))) {
    fail(ErrorKind::kUsage, "--retain-from needs a URI of the form postgresql://user@host:port/database");
  }
  // What the URI says comes last and so wins.
  const std::array<const char*, 4> keys = {"connect_timeout", "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 4> values = {"30", "laketend", uri.c_str(), nullptr};
  Connection connection(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1), &PQfinish);
  if (PQstatus(connection.get()) != CONNECTION_OK) give_up(PQerrorMessage(connection.get()));
  return connection;
}

Rows expect(const Connection& connection, PGresult* result, ExecStatusType status) {
  Rows rows(result, &PQclear);
  if (PQresultStatus(result) == status) return rows;
  const std::string_view message = PQerrorMessage(connection.get());
  give_up(message.empty() ? "it must be one statement that returns rows" : message);
}

}  // namespace

std::vector<VersionId> query_retained_versions(const std::string& uri, const std::string& query,
                                               const std::string& table_name) {
  const Connection connection = connect(uri);
  expect(connection, PQexec(connection.get(), "BEGIN READ ONLY"), PGRES_COMMAND_OK);
  // A declared type lets the query leave $1 unused.
  constexpr Oid kText = 25;
  const char* const name = table_name.c_str();
  const Rows rows =
      expect(connection, PQexecParams(connection.get(), query.c_str(), 1, &kText, &name, nullptr, nullptr, 0),
             PGRES_TUPLES_OK);
  if (PQnfields(rows.get()) != 1) give_up("it must return exactly one column, of versions");

  std::vector<VersionId> versions;
  for (int row = 0; row < PQntuples(rows.get()); ++row) {
    if (PQgetisnull(rows.get(), row, 0) != 0) continue;
    const std::string text = PQgetvalue(rows.get(), row, 0);
    const std::optional<int64_t> version = parse_integer(trim(text));
    if (!version) give_up("it returned '" + text + "', which is not a version");
    versions.push_back(*version);
  }
  return versions;
}

}  // namespace laketend::ops
