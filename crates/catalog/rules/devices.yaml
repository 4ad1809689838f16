IotHub:
  calls:
    keys: {request: {post: listkeys}, apiVersion: "2023-06-30"}
  secrets:
    iotHubOwnerPrimaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [iothubowner]}
      path: primaryKey
      optional: true
    iotHubOwnerSecondaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [iothubowner]}
      path: secondaryKey
      optional: true
    servicePrimaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [service]}
      path: primaryKey
      optional: true
    serviceSecondaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [service]}
      path: secondaryKey
      optional: true
    devicePrimaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [device]}
      path: primaryKey
      optional: true
    deviceSecondaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [device]}
      path: secondaryKey
      optional: true
    registryReadPrimaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [registryRead]}
      path: primaryKey
      optional: true
    registryReadSecondaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [registryRead]}
      path: secondaryKey
      optional: true
    registryReadWritePrimaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [registryReadWrite]}
      path: primaryKey
      optional: true
    registryReadWriteSecondaryKey:
      source: {call: keys}
      element: {list: value, field: keyName, values: [registryReadWrite]}
      path: secondaryKey
      optional: true
