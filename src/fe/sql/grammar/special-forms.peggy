// Operands that start with a keyword. The first word of each is listed in syntax.ts.

SpecialForm
  = "NULL"i __ { return { kind: 'null' }; }
  / word:("TRUE"i / "FALSE"i) __ { return { kind: 'boolean', value: word.toLowerCase() === 'true' }; }
  / word:("DATE"i / "TIMESTAMP"i / "TIME"i) __ value:StringValue { return syntax.typedLiteral(word.toUpperCase(), value); }
  / Case
  / "INTERVAL"i __ amount:Expression unit:(TimeUnit / word:$([A-Za-z]+ "_" [A-Za-z]+) { refuse(`The unit ${word.toUpperCase()}`); }) { return { kind: 'interval', amount, unit }; }
  / "EXISTS"i __ Open query:Query Close { return { kind: 'exists', query }; }
  / tried:"TRY_"i? "CAST"i __ Open operand:Expression "AS"i __ type:ColumnType Close { return { kind: 'cast', operand, type, tried: tried !== null }; }
  / "CONVERT"i __ Open operand:Expression type:(Comma @ColumnType / "USING"i __ CharacterSet { return { name: 'CHAR', args: [], unsigned: false }; }) Close {
    return { kind: 'cast', operand, type };
  }
  / "EXTRACT"i __ Open unit:Name "FROM"i __ operand:Expression Close { return syntax.call('extract', syntax.text(unit), operand); }
  / name:("TIMESTAMPDIFF"i / "TIMESTAMPADD"i) __ Open unit:TimeUnit Comma args:Expressions Close {
    return syntax.call(name.toLowerCase(), syntax.text(unit), ...args.slice(0, 3));
  }
  / ("SUBSTRING"i / "SUBSTR"i) __ Open operand:Expression (Comma / "FROM"i __) start:Expression length:((Comma / "FOR"i __) @Expression)|..1| Close {
    return syntax.call('substring', operand, start, ...length);
  }
  / "POSITION"i __ Open Enter needle:Arithmetic? Leave &{ return needle; } ("IN"i __ / Comma) operand:Expression Close { return syntax.call('locate', needle, operand); }
  / "TRIM"i __ Open @TrimArguments Close
  / "CHAR"i __ Open args:Expressions ("USING"i __ CharacterSet)? Close { return { kind: 'call', name: 'char', args }; }
  / "ROW"i __ Open items:Expressions Close { return { kind: 'row', items }; }
  / "BINARY"i __ Enter operand:Unary? Leave &{ return operand; } { return syntax.call('collate', operand, syntax.text('binary')); }
  / name:$(("CURRENT_"i ("DATE"i / "TIMESTAMP"i / "TIME"i / "USER"i) / "LOCALTIME"i "STAMP"i? / "UTC_"i ("DATE"i / "TIMESTAMP"i / "TIME"i))) __ !"(" {
    return syntax.call(name.toLowerCase());
  }
  / Hexadecimal
  / "_binary"i __ @(Hexadecimal / StringLiteral)
  / ("_" CharacterSet / "N"i) @StringLiteral

Case = "CASE"i __ operand:Expression? branches:("WHEN"i __ @Expression "THEN"i __ @Expression)+ otherwise:("ELSE"i __ @Expression)? "END"i __ {
  return { kind: 'case', operand, branches, otherwise };
}

TrimArguments
  = side:TrimSide? "FROM"i __ operand:Expression { return syntax.call(side ?? 'trim', operand); }
  / side:TrimSide? first:Expression rest:(("FROM"i __ / Comma) Expression)? {
    if (!rest) return syntax.call(side ?? 'trim', first);
    return rest[0][0] === ',' ? syntax.call('trim', first, rest[1]) : syntax.call(side ?? 'trim', rest[1], first);
  }

TrimSide = "BOTH"i __ { return 'trim'; } / "LEADING"i __ { return 'ltrim'; } / "TRAILING"i __ { return 'rtrim'; }

TimeUnit "time unit" = "SQL_TSI_"i? word:$[A-Za-z_]+ __ &{ return syntax.TIME_UNIT.test(word); } {
  return word.toLowerCase().replace(/s$/, '');
}

CharacterSet = "utf8"i ("mb3"i / "mb4"i)? __

RealAsFloat = &{ return sqlMode.includes('REAL_AS_FLOAT'); } "REAL"i __ { respell(offset(), 4, 'FLOAT'); return 'FLOAT'; }

ColumnType
  = name:("ARRAY"i / "MAP"i / "STRUCT"i) _ "<" _ Enter
    members:(&{ return /struct/i.test(name); } @StructField|1.., Comma| / !{ return /struct/i.test(name); } @MemberType|1..2, Comma|)?
    Leave &{ return members; } ">" _ {
    return { name: name.toUpperCase(), args: [], unsigned: false, members };
  }
  / !(("ARRAY"i / "MAP"i / "STRUCT"i) _ "<") @ScalarType

MemberType = type:ColumnType Counted { return { type }; }

// Doris writes a colon, and StarRocks none.
StructField = name:NameOrString (":" _)? member:MemberType ("COMMENT"i __ String)? { return { name, ...member }; }

ScalarType
  = name:("SIGNED"i / "UNSIGNED"i) __ ("INT"i "EGER"i? __)? { return { name: name.toUpperCase(), args: [], unsigned: false }; }
  / name:("DOUBLE"i __ "PRECISION"i __ { return 'DOUBLE'; } / RealAsFloat / Name) args:(Open @(Integer|1..2, Comma| / "*" _ { return []; }) Close)?
    unsigned:("UNSIGNED"i __)? (("CHARACTER"i __ "SET"i / "CHARSET"i) __ CharacterSet)? {
    return { name: name.toUpperCase(), args: args ?? [], unsigned: unsigned !== null };
  }
