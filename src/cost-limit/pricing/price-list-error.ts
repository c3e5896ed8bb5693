/** The schema's annotations, or the options that override them, cannot be used as they are. */
export class PriceListError extends Error {}
