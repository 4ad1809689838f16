Alias:
  hook: subscriptionAlias
