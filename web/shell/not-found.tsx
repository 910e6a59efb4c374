import { Button } from '@mantine/core';
import { Link } from 'wouter';
import { Empty } from '../parts/loaded.js';
import { Page } from '../parts/page.js';

export function NotFound() {
  return (
    <Page title="No such page">
      <Empty title="Nothing is at this address">
        <Button component={Link} href="/" variant="default">
          Go to the runs
        </Button>
      </Empty>
    </Page>
  );
}
