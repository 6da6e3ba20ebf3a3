/** A failure whose message is ready for the user, and ends with what to do next. */
export class Problem extends Error {
  constructor(
    message: string,
    /** A setting that may put it right. */
    readonly setting?: string,
  ) {
    super(message);
  }
}
