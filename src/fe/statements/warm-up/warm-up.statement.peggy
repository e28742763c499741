WarmUpStatement
  = WarmUpWords ComputeGroupWords target:NameOrString "WITH"i __ from:WarmUpSource force:("FORCE"i __)? properties:TableProperties? {
      return { kind: 'warm up', target, ...from, force: force !== null, properties: properties ?? [] };
    }
  / "SHOW"i __ WarmUpJobWords id:(@WarmUpJobId &(";" / !.))? filter:ShowFilter {
      return { kind: 'show warm up jobs', id, filter };
    }
  / "CANCEL"i __ WarmUpJobWords id:WarmUpJobId { return { kind: 'cancel warm up job', id }; }

WarmUpWords = "WARM"i __ "UP"i __

WarmUpJobWords = WarmUpWords ("JOBS"i / "JOB"i) __

WarmUpJobId = "WHERE"i __ "ID"i __ "=" _ @Integer

WarmUpSource
  = ComputeGroupWords source:NameOrString { return { source, tables: [] }; }
  / tables:WarmUpTable|1.., "AND"i __| { return { source: null, tables }; }

WarmUpTable = "TABLE"i __ @AnyTableName ("PARTITION"i __ Name { refuse('Warming up a named partition'); })?
