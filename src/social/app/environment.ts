import { z } from 'zod';
import { parseVariables, type Variables } from '../../platform/settings.ts';

const httpUrl = z.url({ protocol: /^https?$/, error: 'expected an http:// or https:// URL' });
const text = z.string().trim();

/** The outside services of CafeSocial. Each is off until it is set. */
const variablesSchema = z.object({
  STORAGE_URL: text
    .regex(/^(s3:\/\/|\.?\/)/, 'expected s3://bucket, or the path of a folder')
    .refine((url) => !url.startsWith('s3:') || URL.canParse(url), 'is not a URL; percent-encode its secret')
    .optional(),
  PUBLIC_URL: httpUrl.transform((url) => url.replace(/\/+$/, '')).optional(),
  AWS_REGION: z.string().optional(),
  SIGNING_SECRET: text.min(32, 'expected at least 32 characters').optional(),
  CLASSIFIER_TOKEN: text.optional(),
  SMTP_URL: z.url({ protocol: /^smtps?$/, error: 'expected an smtp:// or smtps:// URL' }).optional(),
  MAIL_FROM: text.optional(),
  PASSWORD_RESET_URL: z.url('expected the URL of the page that asks for the new password').optional(),
  EMAIL_VERIFICATION_URL: z.url('expected the URL of the page that confirms an address').optional(),
  FCM_CREDENTIALS_FILE: text.optional(),
  APNS_KEY_FILE: text.optional(),
  APNS_KEY_ID: text.optional(),
  APNS_TEAM_ID: text.optional(),
  APNS_TOPIC: text.optional(),
  APNS_SANDBOX: z.stringbool().default(false),
});

const TOGETHER = [
  ['SMTP_URL', 'MAIL_FROM', 'PASSWORD_RESET_URL'],
  ['APNS_KEY_FILE', 'APNS_KEY_ID', 'APNS_TEAM_ID', 'APNS_TOPIC'],
] as const;

export type SocialEnvironment = ReturnType<typeof servicesIn>;

export function parseSocialEnvironment(variables: Variables): SocialEnvironment {
  return parseVariables(variablesSchema.transform(servicesIn), variables);
}

function servicesIn(variables: z.output<typeof variablesSchema>, context: z.RefinementCtx) {
  for (const group of TOGETHER) {
    const given = group.find((name) => variables[name]);
    for (const name of given ? group : []) {
      if (!variables[name])
        context.addIssue({ code: 'custom', path: [name], message: `is needed with ${given}` });
    }
  }
  const { SMTP_URL: smtpUrl, MAIL_FROM: from = '', PASSWORD_RESET_URL: resetUrl = '' } = variables;
  const { EMAIL_VERIFICATION_URL: verificationUrl } = variables;
  if (verificationUrl && !smtpUrl)
    context.addIssue({
      code: 'custom',
      path: ['SMTP_URL'],
      message: 'is needed with EMAIL_VERIFICATION_URL',
    });
  const {
    APNS_KEY_FILE: keyFile,
    APNS_KEY_ID: keyId = '',
    APNS_TEAM_ID: teamId = '',
    APNS_TOPIC: topic = '',
  } = variables;
  return {
    storageUrl: variables.STORAGE_URL,
    awsRegion: variables.AWS_REGION,
    publicUrl: variables.PUBLIC_URL,
    signingSecret: variables.SIGNING_SECRET,
    classifierToken: variables.CLASSIFIER_TOKEN,
    mail: smtpUrl ? { smtpUrl, from, pages: { resetUrl, verificationUrl } } : undefined,
    fcmCredentialsFile: variables.FCM_CREDENTIALS_FILE,
    apns: keyFile ? { keyFile, keyId, teamId, topic, isSandbox: variables.APNS_SANDBOX } : undefined,
  };
}
