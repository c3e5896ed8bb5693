import type { Policy } from '../../control-plane/policy/policy.ts';
import type { MeterSettings } from '../../cost-limit/index.ts';

/** The part of the policy that the meter applies. */
export function meterSettingsOf(policy: Policy): MeterSettings {
  const { mode, onStoreFailure, pricing, introspection, fieldLimits } = policy;
  const { maxBodyBytes: _, maxBatchSize: __, ...limits } = policy.limits;
  return {
    mode: mode === 'enforce' ? mode : 'observe',
    onStoreFailure,
    limits,
    pricing,
    introspection,
    fieldLimits,
  };
}
