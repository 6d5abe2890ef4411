#include "laketend/sql/parser.h"

#include <random>

#include <gtest/gtest.h>

#include "support/errors.h"

namespace laketend::sql {
namespace {

template <typename Options>
Options options_of(std::string_view text) {
  return std::get<Options>(parse_statement(text).request);
}

testing::AssertionResult is_rejected(std::string_view text, std::string_view message) {
  return test::fails_with(ErrorKind::kUsage, message, [&] { parse_statement(text); });
}

std::string table_in(const std::string& name) { return parse_statement("VACUUM " + name).table; }

TEST(Sql, NamesTablesInEverySpelling) {
  EXPECT_EQ(table_in("Events"), "Events");
  EXPECT_EQ(table_in("shop.orders;"), "shop.orders");
  EXPECT_EQ(table_in("`my shop`.\"a\"\"b\""), "my shop.a\"b");
  EXPECT_EQ(table_in("'s3://lake/it''s; --here'"), "s3://lake/it's; --here");
  EXPECT_EQ(table_in("delta.`/lake/events`"), "/lake/events");
  EXPECT_EQ(table_in("delta.events"), "delta.events");
  EXPECT_EQ(table_in("/* which */ 2026_größe -- this one"), "2026_größe");
  EXPECT_TRUE(is_rejected("VACUUM s3://lake/events", "in quotes"));
  EXPECT_TRUE(is_rejected("VACUUM my-table", "in quotes"));
  EXPECT_TRUE(is_rejected("VACUUM ``", "cannot be empty"));
}

TEST(Sql, RestoresByVersionOrName) {
  const auto target = [](std::string_view text) { return options_of<ops::RestoreOptions>(text).target; };
  EXPECT_EQ(std::get<VersionId>(target("RESTORE TABLE t TO VERSION AS OF 41")), 41);
  EXPECT_EQ(std::get<VersionId>(target("restore t version as of '9223372036854775807';")), INT64_MAX);
  EXPECT_EQ(std::get<VersionId>(target("Restore Table t To Version As Of -7")), -7);
  EXPECT_EQ(std::get<std::string>(target("RESTORE TABLE t TO VERSION AS OF 'audit'")), "audit");
  for (const std::string version : {"4.5", "4x", "9223372036854775808", "audit", ""}) {
    EXPECT_TRUE(is_rejected("RESTORE TABLE t TO VERSION AS OF " + version, "a version number")) << version;
  }
}

TEST(Sql, ATimestampNeedsAnOffset) {
  const std::string start = "RESTORE TABLE t TO TIMESTAMP AS OF ";
  const auto millis = [&](const std::string& literal) {
    return to_millis(std::get<Timestamp>(options_of<ops::RestoreOptions>(start + literal).target));
  };
  EXPECT_EQ(millis("'1970-01-01T00:00:01Z'"), 1000);
  EXPECT_EQ(millis("TIMESTAMP '1970-01-01 02:00:01.0019+02:00'"), 1001);
  EXPECT_TRUE(is_rejected(start + "'2026-09-17 08:00:00'", "for UTC write '2026-09-17T08:00:00Z'"));
  EXPECT_TRUE(is_rejected(start + "'2026-09-17'", "needs an offset"));
  EXPECT_TRUE(is_rejected(start + "'yesterday'", "not a timestamp"));
}

TEST(Sql, AConditionEndsAtZorderBy) {
  const auto options = options_of<ops::OptimizeOptions>(
      "OPTIMIZE t WHERE day>='zorder by;' -- today\n AND zorder IN (1, 2) zorder by (a, `b c`.d);");
  EXPECT_EQ(options.where, "day>='zorder by;' AND zorder IN (1, 2)");
  EXPECT_EQ(options.z_order_columns, (std::vector<std::string>{"a", "b c.d"}));
  EXPECT_EQ(options_of<ops::OptimizeOptions>("OPTIMIZE t ZORDER BY a, b").z_order_columns.size(), 2U);
  EXPECT_TRUE(is_rejected("OPTIMIZE t WHERE ZORDER BY (a)", "a condition"));
  EXPECT_TRUE(is_rejected("OPTIMIZE t ZORDER BY ()", "a column"));
}

TEST(Sql, VacuumRoundsItsHoursUp) {
  const auto plain = options_of<ops::RetentionOptions>("VACUUM t");
  EXPECT_FALSE(plain.dry_run || plain.older_than);
  const auto options = options_of<ops::RetentionOptions>("vacuum t retain 200.5 hours dry run");
  EXPECT_TRUE(options.dry_run);
  EXPECT_EQ(options.older_than, Duration(std::chrono::hours(201)));
  for (const std::string hours : {"-1", "nan", "inf", "1e30", ""}) {
    EXPECT_TRUE(is_rejected("VACUUM t RETAIN " + hours + " HOURS", "number of hours")) << hours;
  }
  EXPECT_TRUE(is_rejected("VACUUM t RETAIN 30 DAYS", "expected HOURS"));
}

TEST(Sql, AMisspeltDryRunIsNeverARealOne) {
  for (const std::string ending : {"DRY", "DRYRUN", "DRY-RUN", "DRY RUNS", "; DRY RUN"}) {
    EXPECT_TRUE(is_rejected("VACUUM t " + ending, "syntax error")) << ending;
  }
}

TEST(Sql, DescribesHistory) {
  EXPECT_FALSE(options_of<ops::HistoryOptions>("DESCRIBE HISTORY t").limit);
  EXPECT_EQ(options_of<ops::HistoryOptions>("desc history t limit 3").limit, 3U);
}

TEST(Sql, SetsProperties) {
  EXPECT_EQ(options_of<ops::SetPropertiesOptions>(
                "ALTER TABLE t SET TBLPROPERTIES ('a.b-c' = 'x y', d.E = 10, f = TRUE)")
                .changes,
            (Properties{{"a.b-c", "x y"}, {"d.E", "10"}, {"f", "true"}}));
  EXPECT_TRUE(is_rejected("ALTER TABLE t SET TBLPROPERTIES (a = 1, 'a' = 2)", "set twice"));
  EXPECT_TRUE(is_rejected("ALTER TABLE t SET TBLPROPERTIES (a = interval 7 days)", "in quotes"));
}

TEST(Sql, CreatesAndDropsIndexes) {
  const std::string text = "create index if not exists `by-day` on table 'a/b' (\"Order Day\");";
  const auto create = options_of<ops::CreateIndexOptions>(text);
  EXPECT_EQ(std::tie(create.name, create.column, create.if_not_exists),
            std::tuple("by-day", "Order Day", true));
  EXPECT_EQ(parse_statement(text).table, "a/b");
  EXPECT_FALSE(options_of<ops::DropIndexOptions>("DROP INDEX i ON t").if_exists);
  EXPECT_TRUE(options_of<ops::DropIndexOptions>("DROP INDEX IF EXISTS i ON t").if_exists);
  EXPECT_TRUE(is_rejected("DROP INDEX i", "expected ON and the table"));
  EXPECT_TRUE(is_rejected("CREATE INDEX ON t (a)", "expected the index's name"));
  EXPECT_TRUE(is_rejected("CREATE INDEX i ON t (a, b)", "an index has one column"));
}

TEST(Sql, ErrorsPointAtTheirPosition) {
  EXPECT_TRUE(is_rejected("RESTORE TABLE t\n  TO VERSION AS 4",
                          "line 2, column 17: expected OF, but found 4\n"
                          "    TO VERSION AS 4\n"
                          "                  ^"));
  EXPECT_TRUE(is_rejected("VACUUM größe 'x", "column 14: this quote is never closed"));
  EXPECT_TRUE(is_rejected("VACUUM t /* x", "never closed"));
  EXPECT_TRUE(is_rejected("OPTIMISE t", "did you mean 'OPTIMIZE'?"));
  EXPECT_TRUE(is_rejected("VACUUM a; VACUUM b", "only one statement"));
  EXPECT_TRUE(is_rejected("", "column 1: expected RESTORE"));
}

TEST(Sql, MangledStatementsParseOrAreUsageErrors) {
  const std::vector<std::string> statements{"RESTORE TABLE `a`.b TO TIMESTAMP AS OF '2026-09-17T08:00:00Z';",
                                            "OPTIMIZE 't' WHERE a = 'b' /* c */ ZORDER BY (d, e) -- f\n",
                                            "ALTER TABLE t SET TBLPROPERTIES (a.b = -1.5, \"c\" = 'd')"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = statements[random() % statements.size()];
    text[random() % text.size()] = text[random() % text.size()];
    text.erase(random() % text.size(), random() % 40);
    try {
      parse_statement(text);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kUsage) << text;
    }
  }
}

}  // namespace
}  // namespace laketend::sql
