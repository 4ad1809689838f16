# Teaches Argo CD the health of Armature's objects. This replaces any resource.customizations that
# argocd-cm has, so merge it with yours if you have one:
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file health.yaml
data:
  resource.customizations: |
    "*.azure.com/*":
      health.lua: &health |
        local function health(ready)
          if ready.observedGeneration and ready.observedGeneration ~= obj.metadata.generation then
            return {status = "Progressing", message = "Waiting for Armature to see this change"}
          end
          local status = "Progressing"
          if ready.status == "True" then
            status = "Healthy"
          elseif ready.reason == "ReconcilePaused" then
            status = "Suspended"
          elseif ready.severity == "Error" then
            status = "Degraded"
          end
          return {status = status, message = ready.message or ready.reason}
        end

        for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
          if condition.type == "Ready" then
            return health(condition)
          end
        end
        -- Armature's objects are born with Ready. This is another's, such as one of AKS's add-ons.
        return {status = "Healthy"}
    armature.dev/AnnotationBinding:
      health.lua: *health
    armature.dev/AzureResource:
      health.lua: *health
    "azure.armature.dev/*":
      health.lua: *health
