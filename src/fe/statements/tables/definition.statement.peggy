{{
import { refuse } from '../fe/sql/refuse.ts';
}}

DefinitionStatement
  = "CREATE"i __ @(
      DatabaseWord ifNotExists:IfNotExists name:DatabaseName Encoding* properties:TableProperties? {
        return { kind: 'create database', name, ifNotExists, properties: properties ?? [] };
      }
    / creation:TableWords table:TableName Open !QueryStart elements:TableElement|1.., Comma| Comma? Close
      clauses:TableClauses !("AS"i __ / QueryStart) {
        return { kind: 'create table', table, ...creation, columns: elements.filter(Boolean), ...clauses };
      }
    / what:$("EXTERNAL"i / "TEMPORARY"i) __ "TABLE"i __ { refuse(`CREATE ${what.toUpperCase()} TABLE`); }
  )
  / "DROP"i __ @(
      DatabaseWord ifExists:IfExists name:DatabaseName force:Force { return { kind: 'drop database', name, ifExists, force }; }
    / "TABLE"i __ ifExists:IfExists tables:TableName|1.., Comma| force:Force {
        return { kind: 'drop table', tables, ifExists, force };
      }
  )

TableWords = replace:("OR"i __ "REPLACE"i __)? "TABLE"i __ ifNotExists:IfNotExists {
  if (replace && ifNotExists) error('OR REPLACE and IF NOT EXISTS cannot be used together');
  return { replace: replace !== null, ifNotExists };
}

Force = word:("FORCE"i __)? { return word !== null; }

DatabaseWord = ("DATABASE"i / "SCHEMA"i) __

// Only what already holds of all text is accepted.
Encoding = ("DEFAULT"i __)? (
    ("CHARACTER"i __ "SET"i / "CHARSET"i) __ ("=" _)? (CharacterSet / name:Name { refuse(`The character set ${name}`); })
  / "COLLATE"i __ ("=" _)? name:Name { if (!/^utf8\w*_bin$/i.test(name)) refuse(`The collation ${name}`); }
) { return {}; }

TableElement
  = ("PRIMARY"i __ "KEY"i / "UNIQUE"i / "FOREIGN"i __ "KEY"i / "CONSTRAINT"i / "CHECK"i) __ {
    refuse('A PRIMARY KEY, UNIQUE, FOREIGN KEY or CHECK constraint (for upserts, put PRIMARY KEY (...) after the columns)');
  }
  / ("INDEX"i / "KEY"i) __ Name Open Identifier|1.., Comma| Close IndexOptions { return null; }
  / ColumnDefinition

// An index or a rollup only speeds queries up, so it is a layout hint.
IndexOptions = ("USING"i __ Name Properties? / TableProperties / CommentClause)*

Rollup = Name @Identifiers ("DUPLICATE"i __ "KEY"i __ Identifiers)? ("FROM"i __ Name)? TableProperties?

// Each file is sorted upwards, whatever is asked.
SortColumns = Open @(@Name (("ASC"i / "DESC"i) __)? ("NULLS"i __ ("FIRST"i / "LAST"i) __)?)|1.., Comma| Close

// A VARIANT's properties say which paths get columns of their own. Its templates would convert values.
StoredType
  = "VARIANT"i _ "<" _ (TableProperties / !">" { refuse('A VARIANT with a schema template'); })? ">" _ {
    return { name: 'VARIANT', args: [], unsigned: false };
  }
  // As Spark spells a boolean.
  / "BIT"i __ (Open "1" _ Close)? !Open { return { name: 'BOOLEAN', args: [], unsigned: false }; }
  / name:$("AGG_STATE"i / "QUANTILE_STATE"i) __ { refuse(`The type ${name.toUpperCase()}`); }
  / ColumnType

ColumnDefinition = name:Name type:StoredType options:ColumnOption* {
  return Object.assign({ name, type, nullable: true, comment: '' }, ...options);
}

ColumnOption
  = "NOT"i __ "NULL"i __ { return { nullable: false }; }
  / "NULL"i __ { return { nullable: true }; }
  / "KEY"i __ { return { isKey: true }; }
  / "NONE"i __ { return {}; }
  / Encoding
  / "DEFAULT"i __ value:ColumnDefault { return { default: value }; }
  / comment:CommentClause { return { comment }; }
  / ("PRIMARY"i __ "KEY"i / "UNIQUE"i) __ { refuse('A PRIMARY KEY or UNIQUE constraint (for upserts, put PRIMARY KEY (...) after the columns)'); }
  / "AUTO_INCREMENT"i __ start:(Open @$[0-9]+ _ Close)? { return { autoIncrement: start ?? '1' }; }
  / "ON"i __ "UPDATE"i __ ("CURRENT_TIMESTAMP"i / "NOW"i) __ (Open Integer? Close)? { return { stampsUpdates: true }; }
  / ("GENERATED"i __ "ALWAYS"i __)? "AS"i __ generated:Generation (("STORED"i / "VIRTUAL"i / "PERSISTENT"i) __)? { return { generated }; }
  / name:$("SUM"i / "MIN"i / "MAX"i / "REPLACE"i "_IF_NOT_NULL"i? / ("HLL"i / "BITMAP"i / "QUANTILE"i) "_UNION"i) __ {
    return { aggregation: name.toUpperCase() };
  }

// Doris puts it in parentheses, and StarRocks does not.
Generation = Open @GenerationText Close &(ColumnOptionWord / [,)] / !.) / GenerationText

ColumnOptionWord = ("NOT"i __ "NULL"i / "NULL"i / "COMMENT"i / "STORED"i / "VIRTUAL"i / "PERSISTENT"i / "REPLACE"i "_IF_NOT_NULL"i?) __

GenerationText = Expression {
  const sql = respelled(text(), offset(), respellings.values()).trim();
  return /#|--/.test(sql) ? `${sql}\n` : sql;
}

ColumnDefault
  = "NULL"i __ { return { kind: 'null' }; }
  / ("CURRENT_TIMESTAMP"i / "NOW"i) __ (Open Integer? Close)? { return { kind: 'current_timestamp' }; }
  / Open { refuse('An expression as a DEFAULT'); }
  / "CURRENT_DATE"i __ (Open Close)? { return { kind: 'current_date' }; }
  / ("BITMAP"i / "HLL"i) "_EMPTY"i __ (Open Close)? { return { kind: 'text', text: '' }; }
  / name:$("PI"i / "E"i) __ { return { kind: 'text', text: `${Math[name.toUpperCase()]}` }; }
  / text:(String / sign:$[+-]? digits:Number { return sign + digits; } / "TRUE"i __ { return '1'; } / "FALSE"i __ { return '0'; }) {
    return { kind: 'text', text };
  }

CommentClause = "COMMENT"i __ ("=" _)? @String

TableProperties = "PROPERTIES"i __ @Properties

TableClauses = clauses:TableClause* {
  const names = clauses.flatMap(Object.keys);
  if (new Set(names).size < names.length) error('a table clause is repeated');
  const { order, ...given } = Object.assign({ properties: [], comment: '' }, ...clauses);
  // StarRocks prints a DUPLICATE KEY beside the ORDER BY that overrides it.
  return order ? { ...given, keyColumns: order } : given;
}

TableClause
  = "ENGINE"i __ ("=" _)? engine:Name {
    if (!/^(OLAP|InnoDB|MyISAM|Aria)$/i.test(engine)) refuse(`ENGINE = ${engine}`);
    return {};
  }
  / "DUPLICATE"i __ "KEY"i __ keyColumns:Identifiers { return { keyColumns }; }
  / ("ORDER"i / "CLUSTER"i) __ "BY"i __ order:SortColumns { return { order }; }
  / model:$("UNIQUE"i / "AGGREGATE"i / "PRIMARY"i) __ "KEY"i __ columns:Identifiers { return { key: { model: model.toUpperCase(), columns } }; }
  / comment:CommentClause { return { comment }; }
  / partitioning:PartitionClause { return { partitioning }; }
  / distribution:Distribution { return { distribution }; }
  / properties:TableProperties { return { properties }; }
  / Encoding
  / "ROW_FORMAT"i __ ("=" _)? Name { return {}; }
  / "ROLLUP"i __ Open Rollup|1.., Comma| Close { return {}; }

Distribution = "DISTRIBUTED"i __ "BY"i __ columns:("HASH"i __ @Identifiers / "RANDOM"i __ { return []; })
  buckets:("BUCKETS"i __ @(Integer / "AUTO"i __ { return null; }))? { return { columns, buckets: buckets ?? undefined }; }
