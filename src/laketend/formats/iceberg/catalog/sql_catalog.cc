#include "laketend/formats/iceberg/catalog/sql_catalog.h"

#include <algorithm>
#include <filesystem>

#include "laketend/base/error.h"
#include "laketend/base/runtime.h"
#include "laketend/base/text.h"
#include "laketend/formats/iceberg/catalog/options.h"
#include "laketend/formats/iceberg/catalog/places.h"
#include "laketend/formats/iceberg/catalog/sql.h"
#include "laketend/formats/iceberg/open.h"
#include "laketend/formats/iceberg/table.h"
#include "laketend/storage/database/jdbc.h"
#include "laketend/storage/location.h"

namespace laketend::iceberg {
namespace {

struct DatabaseUri {
  std::string engine;  // in lower case
  std::string rest;    // what follows the colon
};

// Also takes the URIs of JDBC, and those of SQLAlchemy that name a driver.
DatabaseUri split_uri(std::string_view uri) {
  if (uri.starts_with("jdbc:")) uri.remove_prefix(std::string_view("jdbc:").size());
  const size_t colon = uri.find(':');
  if (colon == std::string_view::npos) return {};
  return {to_lower(uri.substr(0, std::min(colon, uri.find('+')))), std::string(uri.substr(colon + 1))};
}

bool is_database_uri(std::string_view uri) {
  const std::string engine = split_uri(uri).engine;
  return engine == "sqlite" || engine == "postgresql" || engine == "postgres";
}

// To SQLAlchemy, "sqlite:///a/b.db" is relative and "sqlite:////a/b.db" absolute. People mean either.
std::string sqlite_path(std::string_view rest) {
  rest = rest.substr(0, rest.find('?'));
  if (!rest.starts_with("///")) return normalize_location(rest);
  std::error_code ignored;
  const std::string relative(rest.substr(3));
  // Where neither exists, the error should name the one that was more likely meant.
  const bool is_relative = std::filesystem::exists(relative, ignored) ||
                           (!relative.contains('/') && !std::filesystem::exists("/" + relative, ignored));
  return normalize_location(is_relative ? relative : "/" + relative);
}

// Each call has a connection of its own, and a table keeps its one.
class SqlCatalog final : public Catalog {
 public:
  SqlCatalog(Runtime& runtime, const CatalogAddress& address)
      : runtime_(runtime), uri_(split_uri(address.uri)), name_(address.name), options_(address.options) {
    if (address.uri.starts_with("jdbc:") && uri_.engine != "sqlite") uri_.rest = from_jdbc(uri_.rest);
  }

  CatalogListing list_tables() override { return {.names = list_sql_tables(*connect(), name_)}; }

  CatalogSurvey survey(const std::string& /*known_table*/) override {
    CatalogSurvey survey;
    for (const auto& [name, file] : sql_metadata_files(*connect(), name_)) {
      if (file.empty()) continue;
      survey.tables.push_back(
          {.name = name, .format = std::string(kFormatName), .metadata_file = file, .has_own_head = true});
    }
    read_places(runtime_, options_, survey);
    return survey;
  }

  std::unique_ptr<Table> open_table(const std::string& name) override {
    return make_table(
        runtime_,
        open_sql_entry(runtime_.clock(), open_configured_store(runtime_, options_), connect(), name_, name),
        name);
  }

  std::vector<std::string> change_tokens(std::span<const std::string> names) override {
    auto files = sql_metadata_files(*connect(), name_);
    std::vector<std::string> tokens;
    for (const std::string& name : names) tokens.push_back(files[name]);
    return tokens;
  }

 private:
  std::unique_ptr<Database> connect() const {
    if (uri_.engine == "sqlite") return open_sqlite(sqlite_path(uri_.rest), "catalog");
    return open_postgres(uri_.engine + ":" + uri_.rest, "catalog");
  }

  Runtime& runtime_;
  DatabaseUri uri_;
  std::string name_;
  Properties options_;
};

std::unique_ptr<Catalog> open_sql_catalog(Runtime& runtime, const CatalogAddress& address,
                                          Formats /*formats*/) {
  return std::make_unique<SqlCatalog>(runtime, address);
}

}  // namespace

constinit const CatalogKind kSqlCatalog{"sqlite:///FILE, postgresql://...", is_database_uri,
                                        open_sql_catalog};

}  // namespace laketend::iceberg
