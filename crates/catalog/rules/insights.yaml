DataCollectionRule:
  errors:
    - {code: WorkspaceNotFound, retryClass: slow}

ScheduledQueryRule:
  errors:
    - {code: BadRequest, messageContains: [does not exist], retryClass: slow}
    - {code: BadRequest, messageContains: [insufficient access], retryClass: slow}
