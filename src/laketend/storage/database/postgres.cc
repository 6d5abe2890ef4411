#include <array>
#include <utility>

#include <libpq-fe.h>

#include "laketend/base/error.h"
#include "laketend/base/text.h"
#include "laketend/storage/database/database.h"

namespace laketend {
namespace {

class Postgres final : public Database {
 public:
  Postgres(std::string uri, std::string role) : uri_(std::move(uri)), role_(std::move(role)) {
    // The library's own message about a malformed URI would repeat the password.
    PQconninfoOption* options = PQconninfoParse(uri_.c_str(), nullptr);
    if (options == nullptr) {
      fail(ErrorKind::kUsage, "the {}'s URI is not like postgresql://user:password@host:port/database",
           role_);
    }
    PQconninfoFree(options);
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    Result result = run(sql, parameters);
    // A connection that sat idle through a long rewrite may have been closed.
    if (!connected()) result = run(sql, parameters);
    if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) reject(ErrorKind::kFailed);
    Rows rows;
    const int width = PQnfields(result.get());
    for (int i = 0; i < width; ++i) rows.columns.emplace_back(PQfname(result.get(), i));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      auto& values = rows.values.emplace_back();
      for (int i = 0; i < width; ++i) values.emplace_back(PQgetvalue(result.get(), row, i));
    }
    return rows;
  }

  int64_t update(const std::string& sql, const std::vector<std::string>& parameters) override {
    query("SELECT 1", {});
    const Result result = run(sql, parameters);
    if (PQresultStatus(result.get()) == PGRES_COMMAND_OK)
      return parse_integer(PQcmdTuples(result.get())).value_or(0);
    const char* code = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const std::string_view state = code == nullptr ? "" : code;
    if (state == kSerializationFailure) return 0;
    // Classes 08 and 57 are lost connections and shutdowns, which a pooler may report after the commit.
    const bool certain =
        connected() && !state.empty() && !state.starts_with("08") && !state.starts_with("57");
    reject(certain ? ErrorKind::kFailed : ErrorKind::kOutcomeUnknown);
  }

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;
  static constexpr std::string_view kSerializationFailure = "40001";

  bool connected() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

  [[noreturn]] void reject(ErrorKind kind) const {
    fail(kind, "the PostgreSQL {} failed: {}", role_,
         trim(split(PQerrorMessage(connection_.get()), '\n').front()));
  }

  Result run(const std::string& sql, const std::vector<std::string>& parameters) {
    if (!connected()) {
      // The URI comes last, so that its own settings win.
      const std::array<const char*, 5> keys{"connect_timeout", "tcp_user_timeout",
                                            "fallback_application_name", "dbname", nullptr};
      const std::array<const char*, 5> values{"15", "120000", "laketend", uri_.c_str(), nullptr};
      connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
      if (!connected()) reject(ErrorKind::kFailed);
      // Otherwise notices go to standard error.
      PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    }
    std::vector<const char*> texts;
    for (const std::string& parameter : parameters) texts.push_back(parameter.c_str());
    return {PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(texts.size()), nullptr,
                         texts.data(), nullptr, nullptr, 0),
            PQclear};
  }

  std::string uri_;
  std::string role_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
};

}  // namespace

std::unique_ptr<Database> open_postgres(const std::string& uri, std::string role) {
  return std::make_unique<Postgres>(uri, std::move(role));
}

}  // namespace laketend
