// No rule here may read a nested expression, fail, and have another rule read it again: that takes exponential time.
{{
import { longListAt } from '../fe/sql/long-list.ts';
}}

Expression = @PlainLiteral CountedConstant / Enter @value:Logical? Leave &{ return value; }

Expressions = Expression|1.., Comma|

// A short cut for the items of long IN and VALUES lists.
PlainLiteral
  = &[0-9-] digits:$&{ return skip(/-?\d+(?:\.\d+)?(?=\s*[,)])/y); } _ { return { kind: 'number', text: digits }; }
  / &("'" / '"' !{ return ansiQuotes; }) quoted:$&{ return skip(/(?:'[^'\\]*'|"[^"\\]*")(?=\s*[,)])/y); } _ { return { kind: 'string', value: quoted.slice(1, -1) }; }

Logical = head:Negation tail:(LogicalOperator Negation)* { return syntax.foldInfix(head, tail); }

LogicalOperator = &[AaOoXx&|] @(
    ("AND"i __ / "&&" _) { return 'and'; }
  / ("OR"i __ / "||" _) { return 'or'; }
  / "XOR"i __ { return 'xor'; })

Negation = nots:Not* operand:Predicate { return nots.reduce((inner) => syntax.negatedIf(true, inner), operand); }

Not = &[Nn] "NOT"i __

// Each test is a function of the operand to its left.
Predicate = head:Arithmetic tests:(&[=<>!IiNnBbLlMmRr] @Test)* { return tests.reduce((operand, test) => test(operand), head); }

Test
  = op:ComparisonOperator @(
      word:("ANY"i / "SOME"i / "ALL"i) __ Open query:Query Close {
        return (operand) => ({ kind: 'quantified', op, all: word.toLowerCase() === 'all', operand, query });
      }
    / !(("ANY"i / "SOME"i) __ "(") right:Arithmetic { return (left) => ({ kind: 'binary', op, left, right }); })
  / "IS"i __ not:Not? value:(("NULL"i / "UNKNOWN"i) { return null; } / "TRUE"i { return true; } / "FALSE"i { return false; }) __ {
    return (operand) => syntax.negatedIf(not, { kind: 'is', operand, value });
  }
  / "IS"i __ not:Not? "DISTINCT"i __ "FROM"i __ right:Arithmetic {
    return (left) => syntax.negatedIf(!not, { kind: 'binary', op: '<=>', left, right });
  }
  / not:Not? test:NegatableTest { return (operand) => syntax.negatedIf(not, test(operand)); }

ComparisonOperator "operator" = op:("=" / "<=>" / "<=" / ">=" / "<>" / "!=" / "<" / ">") _ { return op === '!=' ? '<>' : op; }

NegatableTest
  = "IN"i __ list:LongList { return (operand) => ({ kind: 'long in', operand, list }); }
  / "IN"i __ inner:Parenthesized {
    if (inner.query) return (operand) => ({ kind: 'quantified', op: '=', all: false, operand, query: inner.query });
    return (operand) => ({ kind: 'in', operand, list: inner.items });
  }
  / "BETWEEN"i __ low:Arithmetic "AND"i __ high:Arithmetic { return (operand) => ({ kind: 'between', operand, low, high }); }
  / "LIKE"i __ pattern:Arithmetic escape:("ESCAPE"i __ @String)? {
    return (operand) => syntax.call('like', operand, pattern, ...(escape === null ? [] : [syntax.text(escape)]));
  }
  / ("REGEXP"i / "RLIKE"i) __ pattern:Arithmetic { return (operand) => syntax.call('regexp', operand, pattern); }
  / word:$("MATCH"i ("_" [A-Za-z_]+)?) __ &['"] { refuse(`Full-text search with ${word.toUpperCase()}`); }

// Left as text, but counted as its items and their commas would be.
LongList = @list:("" { return longListAt(input, offset(), ansiQuotes); }) &{
  if (!list) return false;
  peg$currPos += list.text.length;
  syntax.checkTerms(terms += list.count * (syntax.TERMS_PER_CONSTANT + 2 * syntax.TERMS_PER_TOKEN));
  return true;
} _

Arithmetic = head:Factor tail:(ArithmeticOperator Factor)* { return syntax.foldInfix(head, tail); }

Factor = !{ return pipesAsConcat; } @Unary / &{ return pipesAsConcat; } @Concatenation

Concatenation = head:Unary tail:(Pipes @Unary)* {
  if (tail.length === 0) return head;
  respell(offset(), 0, ' CONCAT(');
  // The text runs on to the next token, so it may end in a comment.
  respell(range().end, 0, /#|--/.test(text()) ? '\n) ' : ') ');
  return { kind: 'call', name: 'concat', args: [head, ...tail] };
}

Pipes = "||" _ { respell(offset(), 2, ','); }

ArithmeticOperator "operator"
  = @[-+*/%^] _
  / &[|&<>DdMm] @(@$("|" !"|" / "&" !"&" / "<<" / ">>") _ / "DIV"i __ { return 'div'; } / "MOD"i __ { return '%'; })

Unary = prefixes:(@[-+~!] _)* primary:Primary suffixes:(&[-Cc[.] @Suffix)* Counted {
  if (prefixes.length + suffixes.length === 0) return primary;
  return prefixes.reduceRight(syntax.applyPrefix, suffixes.reduce((operand, suffix) => suffix(operand), primary));
}

Suffix
  = "->" unquote:">"? _ path:String {
    return (operand) => syntax.call(unquote ? 'json_extract_string' : 'json_extract', operand, syntax.text(path));
  }
  / "[" _ index:Expression slice:(":" _ @Expression|..1|)? "]" _ Counted {
    return (operand) => syntax.call(slice ? 'array_slice' : 'element_at', operand, index, ...(slice ?? []));
  }
  / "." _ name:Name Counted { return (operand) => syntax.call('struct_element', operand, syntax.text(name)); }
  / "COLLATE"i __ name:NameOrString { return (operand) => syntax.call('collate', operand, syntax.text(name)); }

Primary
  = &[0-9.] @(Hexadecimal / digits:Number { return { kind: 'number', text: digits }; })
  / &['"] @StringLiteral
  / inner:Parenthesized {
    if (inner.query) return { kind: 'subquery', query: inner.query };
    return inner.items.length === 1 ? inner.items[0] : { kind: 'row', items: inner.items };
  }
  / Parameter
  / "[" _ args:Expression|.., Comma| "]" _ { return { kind: 'call', name: 'array', args }; }
  / variable:Variable value:(":=" _ @Expression)? {
    if (variable.scope === 'user') userVariables.add(offset());
    if (!value) return variable;
    if (variable.scope !== 'user' || options.startRule !== 'Script') refuseAssignment();
    assignsVariable = true;
    return { kind: 'assign', name: variable.name, value };
  }
  / &{ return syntax.startsSpecialForm(input, offset()); } @SpecialForm
  / &[AaMm] @TypedCollection
  / !{ return syntax.startsSpecialCall(input, offset()); } @(Call / ColumnName)
  / !OdbcEscape @Braces
  / "{" _ @("fn"i __ @Expression / name:("d"i { return 'DATE'; } / "ts"i { return 'DATETIME'; }) __ value:String { return syntax.typedLiteral(name, value); }) "}" _

OdbcEscape = "{" _ ("fn"i __ ![,:}] / ("d"i / "ts"i) __ ['"])

// A MAP, or with no colons a STRUCT.
Braces = "{" _ entries:(@Expression @(":" _ @Expression)?)|.., Comma| "}" _
  &{ return entries.every(([, value]) => !value === !entries[0][1]); } {
  return { kind: 'call', name: entries[0]?.[1] === null ? 'struct' : 'map', args: entries.flat().filter(Boolean) };
}

// StarRocks's ARRAY<INT>[1, 2] and MAP{1: 2}.
TypedCollection
  = "MAP"i _ @Braces
  / &(("ARRAY"i / "MAP"i) _ "<") type:ColumnType
    operand:("[" _ args:Expression|.., Comma| "]" _ { return { kind: 'call', name: 'array', args }; } / Braces) {
    return { kind: 'cast', operand, type };
  }

// `((SELECT ...) UNION ...)` starts like an expression. It is read as one, then continued.
Parenthesized = Open @(
    &QueryStart query:Query { return { query }; }
  / !QueryStart items:Expressions tail:(&{ return items.length === 1 && items[0].kind === 'subquery'; } @QueryTail)? {
      return tail ? { query: syntax.finishQuery(items[0].query, tail) } : { items };
    }) Close

StringLiteral = parts:StringValue+ { return syntax.text(parts.join('')); }

Hexadecimal = digits:("0x" @$&{ return skip(/[0-9a-f]+/iy); } __ / [Xx] "'" @pairs:$&{ return skip(/[0-9a-f]*/iy); } &{ return pairs.length % 2 === 0; } "'" _) { return { kind: 'hex', digits }; }

Parameter = "?" _ {
  if (!parameters.has(offset())) parameters.set(offset(), parameters.size);
  return { kind: 'parameter', index: parameters.get(offset()) };
}

Variable
  = "@@" scope:(@("GLOBAL"i / "SESSION"i / "LOCAL"i) ".")? name:Name {
    return { kind: 'variable', scope: scope?.toLowerCase() === 'global' ? 'global' : 'session', name: name.toLowerCase() };
  }
  / "@" name:NameOrString { return { kind: 'variable', scope: 'user', name: name.toLowerCase() }; }

ColumnName = ColumnCatalog? first:Identifier rest:("." _ @Name)|..18| {
  const qualifier = [first, ...rest];
  return { kind: 'name', name: qualifier.pop(), qualifier };
}

CallStart "function" = @name:Word _ "(" !{ return syntax.cannotNameFunction(name); } _

Call = name:CallStart inside:(&{ return syntax.takesLambda(name); } @LambdaArguments / !{ return syntax.takesLambda(name); } @CallArguments) Close (&[Ff] "FILTER"i _ "(" { refuse('FILTER after an aggregate (use IF inside it)'); })?
  nulls:NullTreatment? over:Over? {
  return { kind: 'call', name: name.toLowerCase(), ...inside, ...nulls, ...over };
}

LambdaArguments = args:(parameters:LambdaHead? body:Expression { return parameters ? { kind: 'lambda', parameters, body } : body; })|.., Comma| {
  return { args };
}

LambdaHead = @(name:Identifier { return [name]; } / Identifiers) "->" !">" _

CallArguments
  = "*" _ { return { args: [] }; }
  / distinct:SelectQuantifier? args:Expression|.., Comma| rest:(!")" @CallOptions)? {
    return { distinct: distinct ?? false, ...rest, args: rest ? args.concat(rest.args) : args };
  }

// Arguments may follow IGNORE NULLS, as in LEAD(v IGNORE NULLS, 2).
CallOptions = nulls:NullTreatment? args:(&{ return nulls; } Comma @Expression)* orderBy:OrderBy? separator:("SEPARATOR"i __ @String)? {
  return { ...nulls, args, orderBy: orderBy ?? undefined, separator: separator ?? undefined };
}

NullTreatment = &[IiRr] word:("IGNORE"i / "RESPECT"i) __ "NULLS"i __ { return { ignoreNulls: word.toLowerCase() === 'ignore' }; }

Over = "OVER"i __ over:(WindowSpecification / base:Identifier { return { base, partitionBy: [], orderBy: [], frame: null }; }) {
  return { over };
}

WindowSpecification
  = Open base:(!FrameUnit @Identifier)? partitionBy:("PARTITION"i __ "BY"i __ @Expressions)? orderBy:OrderBy? frame:Frame? Close {
    return { base, partitionBy: partitionBy ?? [], orderBy: orderBy ?? [], frame };
  }

FrameUnit = word:("ROWS"i / "RANGE"i) __ { return word.toLowerCase(); }

Frame
  = unit:FrameUnit "BETWEEN"i __ start:FrameBound "AND"i __ end:FrameBound { return { unit, start, end }; }
  / unit:FrameUnit start:FrameBound { return { unit, start, end: { side: 'current', offset: null } }; }

FrameBound
  = "CURRENT"i __ "ROW"i __ { return { side: 'current', offset: null }; }
  / distance:("UNBOUNDED"i __ { return null; } / Expression) side:("PRECEDING"i / "FOLLOWING"i) __ {
    return { side: side.toLowerCase(), offset: distance };
  }
