import { Component, type ReactNode } from 'react';
import { Failure } from '../parts/loaded.js';
import { Page } from '../parts/page.js';

/** Keeps the frame when a page fails, as one does whose code is gone after an upgrade of the server. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <Page title="This page cannot be shown">
        <Failure error={error} onRetry={() => location.reload()} />
      </Page>
    );
  }
}
