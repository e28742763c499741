WorkloadStatement
  = "CREATE"i __ "WORKLOAD"i __ "GROUP"i __ ifNotExists:IfNotExists target:WorkloadTarget properties:WorkloadProperties? {
    return { kind: 'create workload group', ...target, ifNotExists, orReplace: false, properties: properties ?? [] };
  }
  / "CREATE"i __ "RESOURCE"i __ "GROUP"i __ ifNotExists:IfNotExists orReplace:("OR"i __ "REPLACE"i __)?
    target:WorkloadTarget ("TO"i __ NoClassifiers)? properties:WorkloadProperties? {
    return { kind: 'create workload group', ...target, ifNotExists, orReplace: orReplace !== null, properties: properties ?? [] };
  }
  / "ALTER"i __ WorkloadNoun target:WorkloadTarget (("ADD"i / "DROP"i) __ NoClassifiers)? properties:WorkloadProperties {
    return { kind: 'alter workload group', ...target, properties };
  }
  / "DROP"i __ WorkloadNoun ifExists:IfExists target:WorkloadTarget {
    return { kind: 'drop workload group', ...target, ifExists };
  }
  / "SHOW"i __ "WORKLOAD"i __ selection:WorkloadSelection { return { kind: 'show workload groups', ...selection }; }
  / "SHOW"i __ ("VERBOSE"i __)? "RESOURCE"i __ selection:WorkloadSelection { return { kind: 'show resource groups', ...selection }; }
  / "SHOW"i __ "USAGE"i __ ("RESOURCE"i / "WORKLOAD"i) __ selection:WorkloadSelection {
    return { kind: 'show workload usage', ...selection };
  }

WorkloadNoun = ("WORKLOAD"i / "RESOURCE"i) __ "GROUP"i __

WorkloadTarget = name:NameOrString computeGroup:WorkloadScope { return { name, computeGroup }; }

WorkloadScope = name:("FOR"i __ @NameOrString)? { return name ?? undefined; }

WorkloadProperties = ("PROPERTIES"i / "WITH"i) __ @Properties

WorkloadSelection
  = "GROUPS"i __ ("ALL"i __)? computeGroup:WorkloadScope like:("LIKE"i __ @String)? {
    return { computeGroup, like: like ?? undefined };
  }
  / "GROUP"i __ @WorkloadTarget

NoClassifiers = "" { error('Classifiers are not supported; choose a group with SET resource_group'); }
