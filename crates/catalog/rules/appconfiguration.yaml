ConfigurationStore:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2022-05-01"}
  secrets:
    primaryKey:
      source: {call: keys}
      element: {list: value, field: name, values: [Primary]}
      path: value
      optional: true
    primaryKeyID:
      source: {call: keys}
      element: {list: value, field: name, values: [Primary]}
      path: id
      optional: true
    primaryConnectionString:
      source: {call: keys}
      element: {list: value, field: name, values: [Primary]}
      path: connectionString
      optional: true
    secondaryKey:
      source: {call: keys}
      element: {list: value, field: name, values: [Secondary]}
      path: value
      optional: true
    secondaryKeyID:
      source: {call: keys}
      element: {list: value, field: name, values: [Secondary]}
      path: id
      optional: true
    secondaryConnectionString:
      source: {call: keys}
      element: {list: value, field: name, values: [Secondary]}
      path: connectionString
      optional: true
    primaryReadOnlyKey:
      source: {call: keys}
      element: {list: value, field: name, values: [Primary Read Only]}
      path: value
      optional: true
    primaryReadOnlyKeyID:
      source: {call: keys}
      element: {list: value, field: name, values: [Primary Read Only]}
      path: id
      optional: true
    primaryReadOnlyConnectionString:
      source: {call: keys}
      element: {list: value, field: name, values: [Primary Read Only]}
      path: connectionString
      optional: true
    secondaryReadOnlyKey:
      source: {call: keys}
      element: {list: value, field: name, values: [Secondary Read Only]}
      path: value
      optional: true
    secondaryReadOnlyKeyID:
      source: {call: keys}
      element: {list: value, field: name, values: [Secondary Read Only]}
      path: id
      optional: true
    secondaryReadOnlyConnectionString:
      source: {call: keys}
      element: {list: value, field: name, values: [Secondary Read Only]}
      path: connectionString
      optional: true
