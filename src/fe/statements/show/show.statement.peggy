ShowStatement
  = "SHOW"i __ @(
      ("DATABASES"i / "SCHEMAS"i) __ catalog:(("FROM"i / "IN"i) __ @Name)? filter:ShowFilter { return { kind: 'show databases', catalog, filter }; }
    / full:Full "TABLES"i __ database:InAnyDatabase? filter:ShowFilter { return { kind: 'show tables', full, database, filter }; }
    / "VIEWS"i __ database:InDatabase? filter:ShowFilter { return { kind: 'show views', database, filter }; }
    / "DATA"i __ !(("SKEW"i / "TYPES"i) __) table:("FROM"i __ @TableName)? { return { kind: 'show data', table }; }
    / Full "BUILTIN"i __ "FUNCTIONS"i __ InDatabase? filter:ShowFilter { return { kind: 'show fixed', subject: 'functions', filter }; }
    / full:Full ("COLUMNS"i / "FIELDS"i) __ table:InAnyTable filter:ShowFilter { return { kind: 'show columns', full, table, filter }; }
    / ("INDEX"i "ES"i? / "KEYS"i) __ table:InTable filter:ShowFilter { return { kind: 'show indexes', table, filter }; }
    / "TABLE"i __ "STATUS"i __ database:InDatabase? filter:ShowFilter { return { kind: 'show table status', database, filter }; }
    / "CREATE"i __ "TABLE"i __ table:AnyTableName { return { kind: 'show create table', table }; }
    / "CREATE"i __ DatabaseWord ifNotExists:IfNotExists name:DatabaseName { return { kind: 'show create database', name, ifNotExists }; }
    / scope:Scope? "VARIABLES"i __ filter:ShowFilter { return { kind: 'show variables', global: scope === 'global', filter }; }
    / ("WARNINGS"i / "ERRORS"i) __ Limit? { return { kind: 'show fixed', subject: 'warnings', filter: null }; }
    / Scope? subject:FixedSubject __ InDatabase? filter:ShowFilter { return { kind: 'show fixed', subject, filter }; }
  )
  / ("DESCRIBE"i / "DESC"i) __ !("ANALYZE"i __ / "VERBOSE"i __) &Identifier table:AnyTableName ("ALL"i __)? &(";" / !.) {
    return { kind: 'show columns', full: false, table, filter: null };
  }

Full = found:("FULL"i __)? { return found !== null; }

InDatabase = ("FROM"i / "IN"i) __ @DatabaseName

InTable = ("FROM"i / "IN"i) __ table:TableName database:InDatabase? { return database === null ? table : { ...table, database }; }

InAnyDatabase = ("FROM"i / "IN"i) __ @AnyDatabaseName

InAnyTable = ("FROM"i / "IN"i) __ table:AnyTableName database:InAnyDatabase? { return database === null ? table : { ...database, name: table.name }; }

Scope = "GLOBAL"i __ { return 'global'; } / ("SESSION"i / "LOCAL"i) __ { return 'session'; }

ShowFilter = (like:ShowPattern { return { like }; } / where:Where { return { where }; })?

ShowPattern = "LIKE"i __ pattern:String { return syntax.checkedShowPattern(pattern); }

FixedSubject
  = "STORAGE"i __ "ENGINES"i { return 'engines'; }
  / ("CHARSET"i / "CHARACTER"i __ "SET"i) { return 'charset'; }
  / ("PROCEDURE"i / "FUNCTION"i) __ "STATUS"i { return 'routines'; }
  / word:$("TRIGGERS"i / "EVENTS"i / "PLUGINS"i / "COLLATION"i / "ENGINES"i / "STATUS"i) { return word.toLowerCase(); }
